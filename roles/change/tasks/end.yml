- name: Let other admins' runs in
  gpuyard_lock:
    state: released
  delegate_to: "{{ groups.controller[0] | default(inventory_hostname) }}"
  run_once: true
  register: __change_ended
