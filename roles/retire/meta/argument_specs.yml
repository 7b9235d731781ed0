argument_specs:
  main:
    short_description: Empty a machine that leaves the cluster, and take gpuyard's services and secrets off it
    options:
      retire_timeout:
        type: int
        description: Seconds that `gpuyard node remove` waits for running jobs. After that it stops, and the node stays drained.
