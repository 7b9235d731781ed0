- name: Export and mount, or undo that
  ansible.builtin.include_tasks: shares.yml
  when: storage_shares is truthy or __storage_serves or __storage_uses
