argument_specs:
  main:
    short_description: GPU use outside Slurm, and workstations with someone at them
    options:
      access_mode:
        type: str
        choices: [report, enforce]
        description: Whether use outside a job is only shown in `yard status`, or prevented. It can differ by host.
      access_admins:
        type: list
        elements: str
        description: People whose logins keep the GPUs under `enforce`, beside root and the groups sudo and admin.
      access_owner:
        type: str
        description: Per host, the person who sits at it and may run `yard reclaim`.
      access_owner_cores:
        type: int
        description: Cores that jobs leave to the owner.
      access_owner_memory:
        type: str
        description: Memory that jobs leave to the owner.
