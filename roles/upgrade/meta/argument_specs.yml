argument_specs:
  main:
    short_description: Upgrade Slurm on a running cluster, in SchedMD's order
