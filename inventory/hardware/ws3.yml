# An example with made-up ids. `gpuyard apply` replaces it with what it finds.
format: 1
name: ws3
slurmd_c: NodeName=ws3 CPUs=8 Boards=1 SocketsPerBoard=1 CoresPerSocket=4 ThreadsPerCore=2 RealMemory=31999
gpus:
- {name: NVIDIA TITAN Xp, uuid: GPU-0f1a767a-67f2-536e-a96b-2b5f284bc5a0, bus_id: '00000000:01:00.0', minor: 1, memory_mib: 12288, socket: 0, pci_id: '0x1B0210DE',
  compute_capability: '6.1'}
- {name: NVIDIA TITAN Xp, uuid: GPU-a8bcfa9e-7435-5767-b17e-e9d86a8c63c3, bus_id: '00000000:02:00.0', minor: 0, memory_mib: 12288, socket: 0, pci_id: '0x1B0210DE',
  compute_capability: '6.1'}
numa_nodes: 1
