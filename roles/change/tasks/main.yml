- name: Keep other admins' runs out
  gpuyard_lock:
    state: taken
  delegate_to: "{{ groups.controller[0] | default(inventory_hostname) }}"
  run_once: true
