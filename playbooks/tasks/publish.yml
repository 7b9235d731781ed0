# What changes on every machine when a node or its GPUs do.
- name: Respect what a node has chosen for itself, even if it is off
  ansible.builtin.import_role:
    name: mig_auto
    tasks_from: recall

- name: Slice the GPUs
  ansible.builtin.import_role:
    name: nvidia_mig
    rolespec_validate: false

- name: Configure and start Slurm
  ansible.builtin.import_role:
    name: slurm
    tasks_from: configure
    rolespec_validate: false

- name: Give researchers their command
  ansible.builtin.import_role:
    name: yard
    rolespec_validate: false

- name: Report, or prevent, GPU use outside Slurm
  ansible.builtin.import_role:
    name: access
    rolespec_validate: false

- name: Drain a node that is unwell
  ansible.builtin.import_role:
    name: health
    rolespec_validate: false

- name: Prove new and changed nodes, then open them to users
  ansible.builtin.import_role:
    name: verify
    tasks_from: admit
    rolespec_validate: false
