- name: Install Podman
  gpuyard_packages:
    names: [catatonit, crun, fuse-overlayfs, podman, uidmap]
    start: false # jobs run it directly, and need none of its services

- name: Tell Podman about the registries
  gpuyard_files:
    files:
      - dest: /etc/containers/registries.conf.d/50-gpuyard.conf
        content: "{{ lookup('ansible.builtin.template', 'registries.conf.j2') }}"

- name: Give directory users subordinate ids
  gpuyard_subids:
    names: "{{ podman_users }}"
  when: podman_users is truthy
