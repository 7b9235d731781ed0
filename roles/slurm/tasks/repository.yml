- name: Add the site's Slurm repository, pinned to one release
  gpuyard_files:
    files:
      - dest: /etc/apt/keyrings/gpuyard-slurm.asc
        content: "{{ slurm_repository.key }}"
      - dest: /etc/apt/sources.list.d/gpuyard-slurm.sources
        content: "{{ lookup('ansible.builtin.template', 'slurm.sources.j2') }}"
      - dest: /etc/apt/preferences.d/gpuyard-slurm
        content: "{{ lookup('ansible.builtin.template', 'slurm.preferences.j2') }}"
