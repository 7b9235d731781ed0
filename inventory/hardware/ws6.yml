# An example with made-up ids. `gpuyard apply` replaces it with what it finds.
format: 1
name: ws6
slurmd_c: NodeName=ws6 CPUs=8 Boards=1 SocketsPerBoard=1 CoresPerSocket=4 ThreadsPerCore=2 RealMemory=31999
gpus:
- {name: NVIDIA TITAN V, uuid: GPU-b9454b8b-dd9f-5a33-bcae-2e6076036c9a, bus_id: '00000000:01:00.0', minor: 1, memory_mib: 12288, socket: 0, pci_id: '0x1D8110DE',
  compute_capability: '7.0'}
- {name: NVIDIA TITAN V, uuid: GPU-35cf06d1-a3cf-59ff-9967-907a4c0f4218, bus_id: '00000000:02:00.0', minor: 0, memory_mib: 12288, socket: 0, pci_id: '0x1D8110DE',
  compute_capability: '7.0'}
numa_nodes: 1
