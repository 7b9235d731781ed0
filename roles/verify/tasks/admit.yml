- name: Check the node in Slurm, and prove it with jobs if it is new or has changed
  gpuyard_verify:
    admit: true
    wait: "{{ verify_wait }}"
    nvml: "{{ lookup('gpuyard_code', 'nvml') }}"
  when: "'compute' in group_names"
