- name: Cut the GPUs as the site describes them
  hosts: controller:compute:login
  become: true
  gather_facts: false
  any_errors_fatal: true
  vars:
    __gpuyard_prepares: []
    __gpuyard_may_cut: true
  tasks:
    - name: Work under the cluster's lock
      block:
        - name: Check, and show the plan
          ansible.builtin.import_tasks: tasks/begin.yml

        - name: Drain, cut, update Slurm, prove and open
          ansible.builtin.import_tasks: tasks/publish_or_undo.yml
      always:
        - name: Give the lock back
          ansible.builtin.import_role:
            name: change
            tasks_from: end

- name: Make sure that the lock is given back
  ansible.builtin.import_playbook: release.yml
