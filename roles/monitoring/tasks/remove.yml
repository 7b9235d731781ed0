- name: Stop and remove gpuyard's monitoring
  gpuyard_monitoring:
    wanted: false
