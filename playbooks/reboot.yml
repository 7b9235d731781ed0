- name: Plan to reboot the nodes, one at a time
  hosts: compute
  become: true
  gather_facts: false
  any_errors_fatal: true
  tasks:
    - name: Plan under the cluster's lock
      block:
        - name: Be the only run that changes the cluster
          ansible.builtin.import_role:
            name: change

        - name: Look at the machines
          ansible.builtin.import_tasks: tasks/look.yml

        - name: Check, and show the plan
          ansible.builtin.import_role:
            name: reboot
            tasks_from: plan

        - name: Note that the round can begin
          ansible.builtin.set_fact:
            __reboot_planned: true
      always:
        - name: Give the lock back, if it cannot
          ansible.builtin.import_role:
            name: change
            tasks_from: end
          when: __reboot_planned is undefined

# The controller goes last, and a failure ends the round.
- name: Reboot each node that is not the controller
  hosts: compute:!controller
  become: true
  gather_facts: false
  any_errors_fatal: true
  serial: 1
  tasks: &turn
    - name: Take the node's turn
      when: not ansible_check_mode and inventory_hostname in __reboot_plan.hosts | default([])
      block:
        - name: Drain, reboot and prove
          ansible.builtin.import_role:
            name: reboot
      rescue:
        - name: Give the lock back
          ansible.builtin.import_role:
            name: change
            tasks_from: end

        - name: End the round
          ansible.builtin.fail:
            msg: "{{ inventory_hostname }}: the round stopped here. Running this again goes on from here."

- name: Reboot a controller that runs jobs
  hosts: compute:&controller
  become: true
  gather_facts: false
  any_errors_fatal: true
  tasks: *turn

- name: Give the lock back
  hosts: compute
  become: true
  gather_facts: false
  tasks:
    - name: Give the lock back
      ansible.builtin.import_role:
        name: change
        tasks_from: end
