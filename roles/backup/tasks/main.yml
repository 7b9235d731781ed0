- name: Keep the timer, and what a backup needs
  gpuyard_backup:
    texts:
      launcher: "{{ lookup('ansible.builtin.template', __backup_launcher, template_vars={'entry': 'gpuyard.node.backup'}) }}"
      service: "{{ lookup('ansible.builtin.template', 'gpuyard-backup.service.j2') if backup_enabled | bool else '' }}"
      timer: "{{ lookup('ansible.builtin.template', 'gpuyard-backup.timer.j2') if backup_enabled | bool else '' }}"
  when: "'controller' in group_names"
