- name: Confine jobs, and keep slurmd up under its node name
  gpuyard_files:
    files:
      - dest: /etc/slurm/cgroup.conf
        content: "{{ ansible_facts.gpuyard.cgroup | gpuyard_cgroup_conf(slurm_cgroup_settings or {}) }}"
      - dest: /etc/systemd/system/slurmd.service.d/gpuyard.conf
        content: "{{ lookup('ansible.builtin.template', 'slurmd.conf.j2') }}"
  register: __slurm_compute_files

- name: Keep users' jobs off a node that no job has proven
  gpuyard_hold:
    node: "{{ __slurm_node }}"

- name: Run slurmd
  gpuyard_service:
    name: slurmd
    reads:
      - /etc/slurm/slurm.conf
      - /etc/slurm/gres.conf
      - /etc/slurm/cgroup.conf
      - /etc/slurm/plugstack.conf.d/pyxis.conf
      - /etc/systemd/system/slurmd.service.d/gpuyard.conf
    outdated: "{{ __slurm_conf is changed or __slurm_compute_files is changed }}"
    validate: [slurmd, -G, -N, "{{ __slurm_node }}"]
