- name: Look at the machine
  ansible.builtin.import_role:
    name: probe

- name: Install the code that takes the metrics
  ansible.builtin.import_role:
    name: runtime
