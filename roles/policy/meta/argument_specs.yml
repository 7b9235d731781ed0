argument_specs:
  main: &policy
    short_description: Who gets which GPU, and when
    options:
      policy_groups:
        type: dict
        description: Groups by name, each with `users`, `share` (default 1) and `limits`. Other people are in `lab`.
      policy_users:
        type: dict
        description: Exceptions by login name, each with `share` (default 1) and `limits`.
      policy_user_limits:
        type: dict
        description: What one person may hold at once in each of their groups, by GPU type, `gpus` (any type), `shards` or `mps`.
      policy_gpu_costs:
        type: dict
        description: What an hour costs in fair share, by GPU type. By default, its memory in GiB.
      policy_gpu_slowdown:
        type: dict
        description: How many times as long a job takes as on a whole MIG GPU, by profile or GPU type. It guides the choice of a layout.
      policy_default_gpu_memory:
        type: str
        description: The GPU memory of a job that names neither a type nor a need.
      policy_interactive_time:
        type: str
        description: The longest job in the interactive tier.
      policy_interactive_gpus:
        type: int
        description: The most GPUs for a person's one interactive job.
      policy_grace:
        type: str
        description: The time from SIGTERM to SIGKILL, in which a job that must give way saves its work.
      policy_reserve_after:
        type: str
        description: How long a job with several GPUs, or none, waits before Slurm starts to keep a node free for it.
      policy_idle_warn_after:
        type: str
        description: How long a job may leave its GPUs idle before its owner is warned, or `never`.
      policy_idle_end_after:
        type: str
        description: How long before it is ended, if someone else waits for such a GPU, or `never`.
  rules: *policy
  accounts: *policy
