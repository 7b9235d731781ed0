argument_specs:
  main:
    short_description: One node's turn in a rolling reboot or driver upgrade
    options:
      reboot_drain_timeout:
        type: int
        description: Seconds to wait for a node's jobs. After that the run stops, and the node goes on draining.
      reboot_timeout:
        type: int
        description: Seconds that a node may take to come back, and then again for its slurmd to start.
