- name: Make the machines one Slurm GPU cluster
  hosts: controller:compute:login
  become: true
  gather_facts: false
  # Hosts share one slurm.conf, so none goes on after another has failed. One that is off is skipped by preflight.
  any_errors_fatal: true
  tasks:
    - name: Work under the cluster's lock
      block:
        - name: Check, and show the plan
          ansible.builtin.import_tasks: tasks/begin.yml

        - name: Set up each machine
          ansible.builtin.import_tasks: tasks/prepare.yml

        - name: Make them one cluster
          ansible.builtin.import_tasks: tasks/publish_or_undo.yml

        - name: Back up the controller every day
          ansible.builtin.import_role:
            name: backup
            rolespec_validate: false
      always:
        - name: Give the lock back
          ansible.builtin.import_role:
            name: change
            tasks_from: end

- name: Make sure that the lock is given back
  ansible.builtin.import_playbook: release.yml
