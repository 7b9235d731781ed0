# -e node_name=ws7
- name: Take a machine out of the cluster
  hosts: controller:compute:login
  become: true
  gather_facts: false
  any_errors_fatal: true
  vars:
    __gpuyard_leaving: "{{ node_name | default('') }}"
    __gpuyard_prepares: []
    __gpuyard_may_cut: false
    __gpuyard_steps: "{{ __gpuyard_leave.steps }}"
  tasks:
    - name: Check its name, and that the inventory can do without it
      gpuyard_member: &member
        state: absent
        name: "{{ __gpuyard_leaving }}"
      check_mode: true
      changed_when: false
      run_once: true # noqa: run-once[task]
      register: __gpuyard_member

    - name: See which jobs it has
      gpuyard_leave:
        node: "{{ __gpuyard_member.node }}"
        timeout: 0
      check_mode: true
      changed_when: false
      delegate_to: "{{ groups.controller[0] }}"
      run_once: true # noqa: run-once[task]
      register: __gpuyard_leave

    - name: Work under the cluster's lock
      block:
        - name: Check, and show the plan
          ansible.builtin.import_tasks: tasks/begin.yml

        - name: Let its jobs finish, and take our services and secrets off it
          ansible.builtin.import_role:
            name: retire
          vars:
            __retire_host: "{{ node_name }}"
            __retire_node: "{{ __gpuyard_member.node }}"

        - name: Stop exporting the shared folders to it
          ansible.builtin.import_role:
            name: storage
            tasks_from: server

        - name: Tell the other machines
          ansible.builtin.import_tasks: tasks/publish_or_undo.yml

        - name: Point queued jobs at the GPUs that are left
          ansible.builtin.command: /usr/local/sbin/gpuyard-node refit
          changed_when: false
          when: "'controller' in group_names"

        - name: Take it out of the site
          gpuyard_member: *member
          run_once: true # noqa: run-once[task]

        - name: Show that the others still take jobs
          ansible.builtin.import_role:
            name: verify
            tasks_from: quick
      always:
        - name: Give the lock back
          ansible.builtin.import_role:
            name: change
            tasks_from: end

- name: Make sure that the lock is given back
  ansible.builtin.import_playbook: release.yml
