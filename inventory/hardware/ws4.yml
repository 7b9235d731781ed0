# An example with made-up ids. `gpuyard apply` replaces it with what it finds.
format: 1
name: ws4
slurmd_c: NodeName=ws4 CPUs=8 Boards=1 SocketsPerBoard=1 CoresPerSocket=4 ThreadsPerCore=2 RealMemory=31999
gpus:
- {name: NVIDIA TITAN Xp, uuid: GPU-e72c265f-c9ac-507e-90ff-c541de94b0e6, bus_id: '00000000:01:00.0', minor: 1, memory_mib: 12288, socket: 0, pci_id: '0x1B0210DE',
  compute_capability: '6.1'}
- {name: NVIDIA TITAN Xp, uuid: GPU-fee210b9-ad8e-5a1e-afae-ac82d3daf2dd, bus_id: '00000000:02:00.0', minor: 0, memory_mib: 12288, socket: 0, pci_id: '0x1B0210DE',
  compute_capability: '6.1'}
numa_nodes: 1
