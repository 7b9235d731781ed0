- name: Upgrade the NVIDIA driver, one node at a time
  ansible.builtin.import_playbook: reboot.yml
  vars:
    __reboot_driver: true
