# An example with made-up ids. `gpuyard apply` replaces it with what it finds.
format: 1
name: ws2
slurmd_c: NodeName=ws2 CPUs=8 Boards=1 SocketsPerBoard=1 CoresPerSocket=4 ThreadsPerCore=2 RealMemory=31999
gpus:
- {name: NVIDIA TITAN Xp, uuid: GPU-4460a3de-ae2d-502f-9d2e-bc9ed4531932, bus_id: '00000000:01:00.0', minor: 1, memory_mib: 12288, socket: 0, pci_id: '0x1B0210DE',
  compute_capability: '6.1'}
- {name: NVIDIA TITAN Xp, uuid: GPU-a26f4eac-e87f-572c-8bd4-1a525162293a, bus_id: '00000000:02:00.0', minor: 0, memory_mib: 12288, socket: 0, pci_id: '0x1B0210DE',
  compute_capability: '6.1'}
numa_nodes: 1
