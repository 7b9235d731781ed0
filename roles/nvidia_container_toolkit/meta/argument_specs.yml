argument_specs:
  main:
    short_description: NVIDIA's container toolkit, and a CDI spec that follows the slices
    options:
      nvidia_container_toolkit_install:
        type: bool
        description: Whether compute hosts with NVIDIA cards get the toolkit. False leaves the host as it is.
      nvidia_container_toolkit_version:
        type: str
        description: The version of all four packages, when they come from the repository.
      nvidia_container_toolkit_repository:
        type: str
        description: NVIDIA's flat apt repository or a mirror, used when `packages/` has no toolkit. Empty fetches nothing.
      nvidia_container_toolkit_key:
        type: str
        description: The repository's signing key, as an https address or as armoured text.
