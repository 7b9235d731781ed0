argument_specs:
  main:
    short_description: enroot, with a folder on local disk for each user
    options:
      enroot_install:
        type: bool
        description: Whether hosts get enroot, which pyxis needs. False leaves the host as it is.
      enroot_version:
        type: str
        description: The release to download when `packages/` has none.
      enroot_release_url:
        type: str
        description: Upstream's releases or a mirror, with a folder such as `v4.2.1` for each. Empty fetches nothing.
      enroot_checksums:
        type: dict
        description: SHA-256 by file name. A download needs an entry; a file in `packages/` is checked if it has one.
      enroot_path:
        type: str
        description: A folder on local disk, in which each user gets one for containers, cache and temporary files.
      enroot_min_free_gb:
        type: int
        description: A run warns when `enroot_path` has less free space than this.
      enroot_hooks:
        type: list
        elements: str
        description: Which of enroot's optional hooks are on.
      enroot_settings:
        type: dict
        description: Further keys of `enroot.conf`, such as `ENROOT_MOUNT_HOME`. Values arrive as they are written.
