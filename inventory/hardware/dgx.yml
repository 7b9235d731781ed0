# An example with made-up ids. `gpuyard apply` replaces it with what it finds.
format: 1
name: dgx
slurmd_c: NodeName=dgx CPUs=256 Boards=1 SocketsPerBoard=2 CoresPerSocket=64 ThreadsPerCore=2 RealMemory=1031870
gpus:
- {name: NVIDIA A100-SXM4-40GB, uuid: GPU-433f10d7-ccce-5a3f-88a8-19903b79a99c, bus_id: '00000000:07:00.0', minor: 6, memory_mib: 40960, socket: 0, pci_id: '0x20B010DE',
  compute_capability: '8.0'}
- {name: NVIDIA A100-SXM4-40GB, uuid: GPU-d75e95d8-5fbd-5082-897f-5e9631716cc8, bus_id: '00000000:0F:00.0', minor: 7, memory_mib: 40960, socket: 0, pci_id: '0x20B010DE',
  compute_capability: '8.0'}
- {name: NVIDIA A100-SXM4-40GB, uuid: GPU-3eb45897-22f8-52f6-bf2e-6390407fa0ac, bus_id: '00000000:47:00.0', minor: 3, memory_mib: 40960, socket: 0, pci_id: '0x20B010DE',
  compute_capability: '8.0'}
- {name: NVIDIA A100-SXM4-40GB, uuid: GPU-8e11d255-18a6-5651-a394-00ea5aa0c102, bus_id: '00000000:4E:00.0', minor: 5, memory_mib: 40960, socket: 0, pci_id: '0x20B010DE',
  compute_capability: '8.0'}
- {name: NVIDIA A100-SXM4-40GB, uuid: GPU-696ac6f2-f07d-50b8-ac1e-15256e8ac144, bus_id: '00000000:87:00.0', minor: 0, memory_mib: 40960, socket: 1, pci_id: '0x20B010DE',
  compute_capability: '8.0'}
- {name: NVIDIA A100-SXM4-40GB, uuid: GPU-cb04e165-9b5a-5ca7-bff3-c44f96a78598, bus_id: '00000000:90:00.0', minor: 2, memory_mib: 40960, socket: 1, pci_id: '0x20B010DE',
  compute_capability: '8.0'}
- name: NVIDIA A100-SXM4-40GB
  uuid: GPU-7d1697f7-a1ac-50f3-babf-1a3f627bfb7e
  bus_id: 00000000:B7:00.0
  minor: 1
  memory_mib: 40960
  socket: 1
  instances:
  - {profile: 3g.20gb, start: 0, gi: 1, ci: 0}
  - {profile: 3g.20gb, start: 4, gi: 2, ci: 0}
  pci_id: '0x20B010DE'
  compute_capability: '8.0'
- name: NVIDIA A100-SXM4-40GB
  uuid: GPU-385cb328-52a7-564d-aeb0-714b216f5c91
  bus_id: 00000000:BD:00.0
  minor: 4
  memory_mib: 40960
  socket: 1
  instances:
  - {profile: 2g.10gb, start: 0, gi: 5, ci: 0}
  - {profile: 1g.5gb, start: 2, gi: 14, ci: 0}
  - {profile: 1g.5gb, start: 3, gi: 7, ci: 0}
  - {profile: 3g.20gb, start: 4, gi: 2, ci: 0}
  pci_id: '0x20B010DE'
  compute_capability: '8.0'
numa_nodes: 8
