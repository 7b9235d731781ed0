__slurm_controls: "{{ 'controller' in group_names }}"
__slurm_computes: "{{ 'compute' in group_names }}"
__slurm_node: "{{ inventory_hostname | gpuyard_node_name(slurm_node_name) }}"

__slurm_package_names:
  distribution:
    all: [slurm-client]
    controller: [slurmctld, slurmdbd]
    compute: "{{ ['slurmd'] + (['slurm-wlm-nvml-plugin'] if slurm_gres_autodetect | bool else []) }}"
  schedmd:
    all: [slurm-smd, slurm-smd-client]
    controller: [slurm-smd-slurmctld, slurm-smd-slurmdbd]
    compute: [slurm-smd-slurmd]
__slurm_packages: >-
  {{ (['all'] + group_names) | select('in', ['all', 'controller', 'compute'])
     | map('extract', __slurm_package_names['schedmd' if slurm_repository else 'distribution']) | flatten }}

__slurm_service_users:
  - {name: slurm, id: "{{ slurm_uid }}"}
  - {name: gpuyard, id: "{{ slurm_verify_uid }}"}
