__munge_member: "{{ ansible_facts.gpuyard.slurm.conf | default(none) == 'ours' }}"
