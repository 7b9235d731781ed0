# -e node_name=ws7 -e node_address=192.0.2.17; optionally node_user, and node_group=login.
- name: Meet the new machine
  hosts: controller:compute:login # and not localhost, which --limit would leave out
  run_once: true # noqa: run-once[play]
  gather_facts: false
  tasks:
    - name: Check its name and address, and that the inventory can take it
      gpuyard_member: &member
        state: present
        name: "{{ node_name | default('') }}"
        address: "{{ node_address | default('') }}"
        user: "{{ node_user | default('') }}"
        group: "{{ node_group | default('compute') }}"
      check_mode: true
      changed_when: false
      register: __gpuyard_member

    - name: Count it in for this run
      ansible.builtin.add_host:
        name: "{{ node_name }}"
        groups: "{{ node_group | default('compute') }}"
        ansible_host: "{{ node_address }}"
        ansible_user: "{{ node_user | default(omit, true) }}"
        __gpuyard_listed: "{{ __gpuyard_member.listed }}"
      changed_when: false

- name: Add a machine to the cluster
  hosts: controller:compute:login
  become: true
  gather_facts: false
  any_errors_fatal: true
  vars:
    __gpuyard_prepares: ["{{ node_name }}"]
    __gpuyard_may_cut: false
    __gpuyard_steps:
      - "{{ node_name }}: add it to the site, and install what it lacks"
      - "{{ node_name }}: tell the other machines, whose jobs go on"
      - "{{ node_name }}: prove every device with a job, and only then open it to users"
  tasks:
    - name: Work under the cluster's lock
      block:
        - name: Check, and show the plan
          ansible.builtin.import_tasks: tasks/begin.yml

        - name: Keep jobs off a machine that was retired while it was off, and still counts as proven
          when: inventory_hostname == node_name and not __gpuyard_listed and ansible_facts.gpuyard.slurm.conf == 'ours'
          block:
            - name: Stop its slurmd
              ansible.builtin.systemd_service:
                name: slurmd
                state: stopped
              failed_when: false # it may never have had one

            - name: Forget its proof
              ansible.builtin.file:
                path: /var/lib/gpuyard/proven
                state: absent

        - name: Add it to the site's inventory
          gpuyard_member: *member
          run_once: true # noqa: run-once[task]

        - name: Let it mount the shared folders
          ansible.builtin.import_role:
            name: storage
            tasks_from: server

        - name: Set up the new machine alone
          ansible.builtin.include_tasks: tasks/prepare.yml
          when: inventory_hostname == node_name

        - name: Make it one of the cluster
          ansible.builtin.import_tasks: tasks/publish_or_undo.yml

        - name: Stop if it waits for its driver
          ansible.builtin.fail:
            msg: "{{ node_name }}: it has not joined yet, since its driver needs a reboot. Reboot it, and run this again."
          run_once: true # noqa: run-once[task]
          when: node_name in ansible_facts.gpuyard_waiting
      always:
        - name: Give the lock back
          ansible.builtin.import_role:
            name: change
            tasks_from: end

- name: Make sure that the lock is given back
  ansible.builtin.import_playbook: release.yml
