- name: Prove every GPU and slice with a real job
  hosts: compute
  become: true
  gather_facts: false
  roles:
    - verify
