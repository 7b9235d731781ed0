- name: Show with one job that the node takes work
  gpuyard_verify:
    quick: true
    wait: "{{ verify_wait }}"
    nvml: "{{ lookup('gpuyard_code', 'nvml') }}"
  when: "'compute' in group_names"
