- name: Install pyxis, if this Slurm can load it
  gpuyard_vendor:
    component: pyxis
  when: pyxis_install | bool

- name: Set up pyxis
  when: "'nvslurm-plugin-pyxis' in ansible_facts.gpuyard.vendor.installed"
  block:
    - name: Test it again after every upgrade, and before slurmd starts
      gpuyard_files:
        files:
          - dest: /etc/apt/apt.conf.d/80gpuyard-pyxis
            content: |
              // Written by gpuyard. A plugin for another Slurm release would stop srun.
              DPkg::Post-Invoke { "/usr/local/sbin/gpuyard-node check-pyxis || true"; };
          - dest: /etc/systemd/system/slurmd.service.d/gpuyard-pyxis.conf
            content: |
              # Written by gpuyard. A plugin for another Slurm release would stop slurmd.
              [Service]
              ExecStartPre=-/usr/local/sbin/gpuyard-node check-pyxis
      when: pyxis_install | bool

    - name: Enable it in Slurm, after a load test
      gpuyard_pyxis:
        host: "{{ inventory_hostname }}"
        enabled: "{{ pyxis_install }}"
        path: "{{ pyxis_path }}"
        free_gb: "{{ pyxis_min_free_gb }}"
        settings: "{{ pyxis_settings or {} }}"
