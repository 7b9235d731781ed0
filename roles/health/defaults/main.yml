health_drain: true
health_interval: 60
health_disks: [/, /tmp, /var/lib/gpuyard, /var/lib/slurm]
health_min_free_gb: 1
health_mounts: []
