# An example with made-up ids. `gpuyard apply` replaces it with what it finds.
format: 1
name: ws5
slurmd_c: NodeName=ws5 CPUs=8 Boards=1 SocketsPerBoard=1 CoresPerSocket=4 ThreadsPerCore=2 RealMemory=31999
gpus:
- {name: NVIDIA TITAN V, uuid: GPU-daa85f30-9224-5278-84b9-289c4afd93ed, bus_id: '00000000:01:00.0', minor: 1, memory_mib: 12288, socket: 0, pci_id: '0x1D8110DE',
  compute_capability: '7.0'}
- {name: NVIDIA TITAN V, uuid: GPU-3a4f258e-5364-537f-8da3-a28297f28827, bus_id: '00000000:02:00.0', minor: 0, memory_mib: 12288, socket: 0, pci_id: '0x1D8110DE',
  compute_capability: '7.0'}
numa_nodes: 1
