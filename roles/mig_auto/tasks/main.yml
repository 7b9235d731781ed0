# The policy role writes /etc/gpuyard/mig-auto.json with its other files, or removes it, which ends the service.
- name: Let the layout follow demand
  gpuyard_service:
    name: gpuyard-mig
    files:
      - dest: /usr/local/sbin/gpuyard-mig
        content: "{{ lookup('ansible.builtin.template', '../../runtime/templates/command.py.j2', template_vars={'entry': 'gpuyard.node.mig_auto'}) }}"
        mode: "0755"
      - dest: /etc/systemd/system/gpuyard-mig.service
        content: "{{ lookup('ansible.builtin.template', 'gpuyard-mig.service.j2') }}"
    reads:
      - /usr/local/lib/gpuyard/gpuyard/core
      - /usr/local/lib/gpuyard/gpuyard/core/advice
      - /usr/local/lib/gpuyard/gpuyard/core/policy
      - /usr/local/lib/gpuyard/gpuyard/node
