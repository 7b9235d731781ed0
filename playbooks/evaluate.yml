# --limit chooses the nodes to try. Only the controller is logged in to.
- name: Evaluate the cluster with real AI tasks
  hosts: compute
  become: true
  gather_facts: false
  any_errors_fatal: true
  tasks:
    - name: Work under the cluster's lock
      block:
        - name: Keep the cluster from being changed meanwhile
          ansible.builtin.import_role:
            name: change

        - name: Run the tasks
          ansible.builtin.import_role:
            name: evaluate
      always:
        - name: Give the lock back
          ansible.builtin.import_role:
            name: change
            tasks_from: end
