- name: Report what stands in the way of site.yml, changing nothing
  hosts: controller:compute:login
  become: true
  gather_facts: false
  any_errors_fatal: true
  roles:
    - preflight
