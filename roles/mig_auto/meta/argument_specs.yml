argument_specs:
  main:
    short_description: Let a node's MIG layout follow demand
    options:
      mig_auto_gpus:
        type: list
        elements: str
        description: The GPUs of this host that the cluster may re-slice by itself, as indexes, ranges or `all`. None turns it off.
      mig_auto_profiles:
        type: list
        elements: str
        description: The slices that it may make. By default, any.
      mig_auto_hours:
        type: str
        description: The hours, by the controller's clock, in which it may drain and re-slice the host, such as `22-6,12-13`.
      mig_auto_min_whole:
        type: int
        description: How many of the host's GPUs always stay whole.
      mig_auto_min_gain:
        type: int
        description: By what percentage a change must be predicted to shorten waits, after its drain is paid for.
      mig_auto_cool_down:
        type: str
        description: The least time from one change to the next drain.
      mig_auto_history:
        type: str
        description: How far back it looks, and so how far ahead. Less than a week chases passing demand.
      mig_auto_pause:
        type: str
        description: How long an empty host takes to be re-sliced and proven. It counts against a change.
      mig_auto_every:
        type: str
        description: The time between decisions.
