- name: Keep slurmctld up
  gpuyard_files:
    files:
      - dest: /etc/systemd/system/slurmctld.service.d/gpuyard.conf
        content: "{{ lookup('ansible.builtin.template', 'unit.conf.j2', template_vars={'after': 'slurmdbd.service'}) }}"
  register: __slurm_controller_files

- name: Run slurmctld
  gpuyard_service:
    name: slurmctld
    reads: [/etc/slurm/slurm.conf, /etc/systemd/system/slurmctld.service.d/gpuyard.conf]
    outdated: "{{ __slurm_conf is changed or __slurm_controller_files is changed }}"
    ready: [sinfo]
