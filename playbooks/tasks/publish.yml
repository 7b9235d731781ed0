# What changes on every machine when a node or its GPUs do.
- name: Respect what a node has chosen for itself, even if it is off
  ansible.builtin.import_role:
    name: mig_auto
    tasks_from: recall

- name: Slice the GPUs
  ansible.builtin.import_role:
    name: nvidia_mig

- name: Configure and start Slurm
  ansible.builtin.import_role:
    name: slurm
    tasks_from: configure

- name: Give researchers their command
  ansible.builtin.import_role:
    name: yard

- name: Report, or prevent, GPU use outside Slurm
  ansible.builtin.import_role:
    name: access

- name: Drain a node that is unwell
  ansible.builtin.import_role:
    name: health

- name: Prove new and changed nodes, then open them to users
  ansible.builtin.import_role:
    name: verify
    tasks_from: admit
