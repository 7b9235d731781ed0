# The driver's own playbook cannot give a container device rules, which confining GPUs on cgroup v1 needs.
- name: Create
  hosts: localhost
  gather_facts: false
  tasks:
    - name: Start the seven bare machines
      ansible.builtin.command: gpuyard lab up --full --bare
      changed_when: true
