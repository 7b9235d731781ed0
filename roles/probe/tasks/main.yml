- name: Look at the machine, unless preflight did
  gpuyard_probe:
    refresh: false
  tags: always
