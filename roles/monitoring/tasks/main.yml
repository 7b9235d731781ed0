- name: Get ready to watch the cluster
  when: monitoring_enabled | bool
  block:
    - name: Look at the machine, unless preflight did
      gpuyard_probe:
        refresh: false

    - name: Install the code that takes the metrics
      ansible.builtin.import_role:
        name: runtime

- name: Run the exporters, and on the controller Prometheus and Alertmanager; or stop them
  gpuyard_monitoring:
    wanted: "{{ monitoring_enabled | bool }}"
