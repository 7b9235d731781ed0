- name: Give the controller the site's present secrets
  ansible.builtin.import_tasks: main.yml

- name: Take a backup, and fetch a copy
  gpuyard_backup:
  when: "'controller' in group_names"
  register: __backup_taken
