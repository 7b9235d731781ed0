# Preflight checks every role's variables for every host at once, so no role here or later needs a task for its own.
- name: Be the only run that changes the cluster
  ansible.builtin.import_role:
    name: change
    rolespec_validate: false

- name: Check everything before changing anything
  ansible.builtin.import_role:
    name: preflight
    rolespec_validate: false

- name: Check that no shared folder would hide a file
  ansible.builtin.import_role:
    name: storage
    tasks_from: check
  when: inventory_hostname != __gpuyard_leaving | default('')

- name: Show the plan
  gpuyard_announce:
    steps: "{{ __gpuyard_steps | default([]) + ansible_facts.gpuyard_steps }}"
  run_once: true
