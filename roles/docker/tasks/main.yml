- name: Install Docker if it is absent, and give it NVIDIA's runtime
  gpuyard_docker:
    host: "{{ inventory_hostname }}"
    packages: "{{ docker_packages or [] }}"
    settings: "{{ docker_settings or {} }}"
  when: docker_manage | bool and 'compute' in group_names
