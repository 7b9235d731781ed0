argument_specs:
  main:
    short_description: A check on each node that drains it while something is wrong
    options:
      health_drain:
        type: bool
        description: Whether a complaint drains the node. Without, it goes only to the journal and to `gpuyard doctor`.
      health_interval:
        type: int
        description: Seconds between checks.
      health_disks:
        type: list
        elements: str
        description: Folders whose disks must have room. One that does not exist is skipped.
      health_min_free_gb:
        type: int
        description: A disk is full below this, or below 5% of its size if that is less. It needs twice that to count as mended.
      health_mounts:
        type: list
        elements: str
        description: Mount points that jobs need, besides those of the storage role.
