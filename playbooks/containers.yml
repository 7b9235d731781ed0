- name: Update the container stack alone, on a cluster that site.yml has built
  hosts: controller:compute:login
  become: true
  gather_facts: false
  any_errors_fatal: true
  roles:
    - {role: preflight, tags: always}
    - {role: nvidia_driver, tags: nvidia_driver}
    - {role: nvidia_container_toolkit, tags: nvidia_container_toolkit}
    - {role: docker, tags: docker}
    - {role: enroot, tags: enroot}
    - {role: pyxis, tags: pyxis}
  tasks:
    - name: Let slurmd load a new pyxis
      gpuyard_service:
        name: slurmd
        reads: [/etc/slurm/plugstack.conf.d/pyxis.conf]
      when: "'compute' in group_names and 'nvslurm-plugin-pyxis' in ansible_facts.gpuyard.vendor.installed"
      tags: pyxis
