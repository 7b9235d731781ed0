- name: Install MariaDB
  gpuyard_packages:
    names: [mariadb-server]

- name: Tune MariaDB as slurmdbd wants, and keep slurmdbd up
  gpuyard_files:
    files:
      - dest: /etc/mysql/conf.d/gpuyard.cnf
        content: "{{ lookup('ansible.builtin.template', 'mariadb.cnf.j2') }}"
      - dest: /etc/systemd/system/slurmdbd.service.d/gpuyard.conf
        content: "{{ lookup('ansible.builtin.template', 'unit.conf.j2', template_vars={'after': 'mariadb.service'}) }}"
  register: __slurm_database_files

- name: Run MariaDB
  gpuyard_service:
    name: mariadb
    reads: [/etc/mysql/conf.d/gpuyard.cnf]
    outdated: "{{ '/etc/mysql/conf.d/gpuyard.cnf' in __slurm_database_files.written }}"

- name: Create slurmdbd's database and its user
  gpuyard_database:
    password: "{{ lookup('gpuyard_secret', 'database_password') }}"
