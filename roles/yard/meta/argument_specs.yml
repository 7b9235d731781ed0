argument_specs:
  main:
    short_description: The researcher's command, and each node's cache of images and datasets
    options:
      yard_cache_dir:
        type: str
        description: >-
          A folder of its own on the node's local ext4 or XFS disk, for the cache and for what running containers
          write. Its path may have letters, digits, `.`, `_` and `-`.
      yard_cache_gib:
        type: float
        description: >-
          The most that all users' cached images and datasets take on a node. The cache also leaves 5% of its disk free.
      yard_build_memory:
        type: str
        description: The memory of a `yard build` or `yard pull` without `--memory`. Empty leaves it to Slurm.
