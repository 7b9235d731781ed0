argument_specs:
  main:
    short_description: The root Docker daemon, for admins
    options:
      docker_manage:
        type: bool
        description: Whether compute hosts get Docker and its NVIDIA runtime. False leaves the host as it is.
      docker_packages:
        type: list
        elements: str
        description: What to install on a host with no Docker. Empty means the distribution's docker.io.
      docker_settings:
        type: dict
        description: Merged into the host's `daemon.json`. A null value removes a key.
