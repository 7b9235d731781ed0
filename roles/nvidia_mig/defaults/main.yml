nvidia_mig_layout: []
nvidia_mig_parted_file: ""
nvidia_mig_parted_config: ""
nvidia_mig_drain_timeout: 3600
nvidia_mig_services:
  - nvsm
  - nvsm-core
  - dcgm-exporter
  - nvidia-dcgm-exporter
  - dcgm
  - nvidia-dcgm
  - nvidia-persistenced
