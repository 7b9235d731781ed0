- name: Upgrade Slurm to what apt offers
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

        - name: Check, back up, upgrade and prove
          ansible.builtin.import_role:
            name: upgrade
      always:
        - name: Give the lock back
          ansible.builtin.import_role:
            name: change
            tasks_from: end

- name: Make sure that the lock is given back
  ansible.builtin.import_playbook: release.yml
