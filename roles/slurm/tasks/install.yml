- name: Look at the machine, unless preflight did
  gpuyard_probe:
    refresh: false

- name: Stop if the controller has lost its queue
  gpuyard_restore:
    step: guard
  when: __slurm_controls and not ansible_facts.gpuyard.slurm.cluster_name and __backup_plan is undefined

- name: Create the service groups, before a package can choose their ids
  ansible.builtin.group:
    name: "{{ item.name }}"
    gid: "{{ item.id }}"
    system: true
  loop: "{{ __slurm_service_users | rejectattr('name', 'in', ansible_facts.gpuyard.groups) }}"

- name: Create the service users
  ansible.builtin.user:
    name: "{{ item.name }}"
    uid: "{{ item.id }}"
    group: "{{ item.name }}"
    home: /nonexistent
    create_home: false
    shell: /usr/sbin/nologin
    system: true
  loop: "{{ __slurm_service_users | rejectattr('name', 'in', ansible_facts.gpuyard.users) }}"

- name: Tell apt where Slurm comes from
  ansible.builtin.import_tasks: repository.yml

- name: Install Slurm's packages
  gpuyard_packages:
    names: "{{ __slurm_packages }}"
    start: false
  register: __slurm_installed

- name: Make the folders that SchedMD's packages leave to the admin
  ansible.builtin.file:
    path: "{{ item }}"
    state: directory
    owner: slurm
    group: slurm
    mode: "0755"
  loop: [/var/lib/slurm, /var/lib/slurm/slurmctld, /var/log/slurm]
  when: slurm_repository is truthy

- name: Measure the machine with the new slurmd # noqa: no-handler
  gpuyard_probe:
  when: __slurm_installed is changed and not ansible_check_mode
