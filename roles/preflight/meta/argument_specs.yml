argument_specs:
  main:
    short_description: Report every reason not to go on, changing nothing
    options:
      preflight_max_clock_skew:
        type: int
        description: Seconds by which two machines' clocks may differ. munge gives up at 300.
      preflight_risk_containers:
        type: bool
        description: Set up a new host although its running Docker containers could lose their GPUs meanwhile.
