# An example with made-up ids. `gpuyard apply` replaces it with what it finds.
format: 1
name: ws1
slurmd_c: NodeName=ws1 CPUs=8 Boards=1 SocketsPerBoard=1 CoresPerSocket=4 ThreadsPerCore=2 RealMemory=31999
gpus:
- {name: NVIDIA TITAN Xp, uuid: GPU-76405ed3-b181-5552-ad7f-f9828568d41a, bus_id: '00000000:01:00.0', minor: 1, memory_mib: 12288, socket: 0, pci_id: '0x1B0210DE',
  compute_capability: '6.1'}
- {name: NVIDIA TITAN Xp, uuid: GPU-e38cfe77-b864-5454-830d-9643dfec7ef7, bus_id: '00000000:02:00.0', minor: 0, memory_mib: 12288, socket: 0, pci_id: '0x1B0210DE',
  compute_capability: '6.1'}
numa_nodes: 1
