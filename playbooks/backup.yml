- name: Back up the controller
  hosts: controller:compute:login
  become: true
  gather_facts: false
  any_errors_fatal: true
  tasks:
    - name: Work under the cluster's lock
      block:
        - name: Be the only run that changes the cluster
          ansible.builtin.import_role:
            name: change

        - name: Look at the machines
          ansible.builtin.import_tasks: tasks/look.yml

        - name: Work out the plan
          gpuyard_backup:
            plan: true
          run_once: true
          register: __backup_steps

        - name: Show the plan
          gpuyard_announce:
            steps: "{{ __backup_steps.steps }}"
          run_once: true

        - name: Take the backup
          ansible.builtin.import_role:
            name: backup
            tasks_from: take
          when: "'controller' in group_names"

        - name: Prove each node with a job
          ansible.builtin.import_role:
            name: verify
            tasks_from: quick
          when: ansible_facts.gpuyard.slurm.conf == 'ours'
      always:
        - name: Give the lock back
          ansible.builtin.import_role:
            name: change
            tasks_from: end

- name: Make sure that the lock is given back
  ansible.builtin.import_playbook: release.yml
