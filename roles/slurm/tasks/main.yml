- name: Install Slurm
  ansible.builtin.import_tasks: install.yml

- name: Configure and start Slurm
  ansible.builtin.import_tasks: configure.yml
