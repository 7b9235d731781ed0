# The reference lab. `gpuyard lab` reads these platforms too, so the machines are described only here.
driver:
  name: docker
dependency:
  enabled: false
prerun: false

platforms:
  - name: dgx
    env:
      LAB_GPUS: a100,a100,a100,a100,a100,a100,a100,a100
      HWLOC_SYNTHETIC: pack:2 group:4 [numa] core:16 pu:2(indexes=2*128:1*2)
  - name: ws1
    env: &titan_xp
      LAB_GPUS: titan_xp,titan_xp
      HWLOC_SYNTHETIC: pack:1 core:4 pu:2
  - {name: ws2, env: *titan_xp}
  - {name: ws3, env: *titan_xp}
  - {name: ws4, env: *titan_xp}
  - name: ws5
    env: &titan_v
      LAB_GPUS: titan_v,titan_v
      HWLOC_SYNTHETIC: pack:1 core:4 pu:2
  - {name: ws6, env: *titan_v}

# Stock Ansible, over SSH, on the site that `gpuyard lab` writes. Molecule ignores ansible.cfg, hence the paths.
provisioner:
  name: ansible
  playbooks:
    converge: ../../playbooks/site.yml
  ansible_args:
    - --inventory=${XDG_STATE_HOME:-~/.local/state}/gpuyard/lab/site/hosts.yml
  connection_options:
    ansible_connection: ssh
  config_options:
    defaults:
      interpreter_python: /usr/bin/python3
      display_skipped_hosts: false
    connection:
      pipelining: true
  env:
    ANSIBLE_ROLES_PATH: ${MOLECULE_PROJECT_DIRECTORY}/roles
    ANSIBLE_LIBRARY: ${MOLECULE_PROJECT_DIRECTORY}/library
    ANSIBLE_MODULE_UTILS: ${MOLECULE_PROJECT_DIRECTORY}/src
    ANSIBLE_ACTION_PLUGINS: ${MOLECULE_PROJECT_DIRECTORY}/action_plugins
    ANSIBLE_FILTER_PLUGINS: ${MOLECULE_PROJECT_DIRECTORY}/filter_plugins
    ANSIBLE_LOOKUP_PLUGINS: ${MOLECULE_PROJECT_DIRECTORY}/lookup_plugins

verifier:
  name: testinfra
  directory: ../../tests/cluster

scenario:
  test_sequence: [destroy, create, check, converge, idempotence, verify, destroy]
