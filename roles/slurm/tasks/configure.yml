- name: Record the hardware in the site, and work out slurm.conf
  gpuyard_plan:
    save: true
    policy: true
  run_once: true
  register: __slurm_plan

- name: Install the rules that slurm.conf refers to
  ansible.builtin.import_role:
    name: policy
    tasks_from: rules
    rolespec_validate: false # the plan has checked every variable
  vars:
    __policy_wanted: "{{ __slurm_plan.policy }}"

- name: Tell Slurm which nodes share a switch
  gpuyard_files:
    files:
      - dest: /etc/slurm/topology.conf
        content: "{{ lookup('ansible.builtin.template', 'topology.conf.j2') }}"
  vars:
    __slurm_switches: "{{ __slurm_plan.gpuyard_report.slurm_conf | regex_findall('^# (SwitchName=.*)', multiline=true) }}"
  when: __slurm_switches is truthy

- name: Write slurm.conf
  gpuyard_files:
    files:
      - dest: /etc/slurm/slurm.conf
        content: "{{ __slurm_plan.gpuyard_report.slurm_conf }}"
        validate: env SLURM_CONF=%s scontrol show hostnames any
  register: __slurm_conf

# Logins hand it to jobs. A TaskProlog would do so too, but breaks container jobs.
- name: Make CUDA number the cards as Slurm does
  ansible.builtin.lineinfile:
    path: /etc/environment
    regexp: ^CUDA_DEVICE_ORDER=
    line: CUDA_DEVICE_ORDER=PCI_BUS_ID
    create: true
    mode: "0644"

- name: Run the controller and its accounting
  ansible.builtin.include_tasks: controller.yml
  when: __slurm_controls

- name: Give people their accounts, shares and limits
  ansible.builtin.import_role:
    name: policy
    tasks_from: accounts
    rolespec_validate: false
  vars:
    __policy_wanted: "{{ __slurm_plan.policy }}"

- name: Run the compute node
  ansible.builtin.import_tasks: compute.yml
  when: __slurm_computes
