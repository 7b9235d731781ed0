- name: Be the only run that changes the cluster
  ansible.builtin.import_role:
    name: change

- name: Check everything before changing anything
  ansible.builtin.import_role:
    name: preflight

- name: Check that no shared folder would hide a file
  ansible.builtin.import_role:
    name: storage
    tasks_from: check
  when: inventory_hostname != __gpuyard_leaving | default('')

- name: Show the plan
  gpuyard_announce:
    steps: "{{ __gpuyard_steps | default([]) + ansible_facts.gpuyard_steps }}"
  run_once: true
