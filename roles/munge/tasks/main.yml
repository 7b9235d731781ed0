- name: Install munge
  gpuyard_packages:
    names: [munge]

- name: Install the key
  ansible.builtin.import_tasks: key.yml

- name: Use the key
  ansible.builtin.import_tasks: daemon.yml

- name: Check the key
  ansible.builtin.import_tasks: check.yml

- name: Let a node that missed a new key register at once # noqa: no-handler command-instead-of-module
  ansible.builtin.command: systemctl try-restart --no-block slurmd.service
  when: __munge_key is changed and __munge_member and 'compute' in group_names
  changed_when: true
  failed_when: false
