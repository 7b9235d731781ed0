- name: Install gpuyard's code, and the command gpuyard-node
  gpuyard_runtime:
    archive: "{{ lookup('gpuyard_code', 'archive') }}"
    files:
      - dest: /usr/local/sbin/gpuyard-node
        content: "{{ lookup('ansible.builtin.template', 'command.py.j2', template_vars={'entry': 'gpuyard.node.main'}) }}"
        mode: "0755"
