# For a machine that leaves the cluster, while the server still exports to it.
- name: Unmount the shared folders, and forget them
  gpuyard_mounts:
    host: "{{ inventory_hostname }}"
