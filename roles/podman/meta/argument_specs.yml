argument_specs:
  main:
    short_description: Rootless Podman from the distribution
    options:
      podman_search_registries:
        type: list
        elements: str
        description: Where an image whose name has no registry is looked for. The default is Docker's.
      podman_insecure_registries:
        type: list
        elements: str
        description: Registries, as `host:port`, that may be reached without TLS.
      podman_registry_mirrors:
        type: dict
        description: By registry, a mirror to try first.
      podman_users:
        type: list
        elements: str
        description: >-
          Directory users who get subordinate ids now, to use `podman` by hand. Local users have theirs, and anyone
          gets them on a node with their first `yard` job there.
