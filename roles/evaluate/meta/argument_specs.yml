argument_specs:
  main:
    short_description: Real AI tasks as ordinary users' jobs, with a report
    options:
      evaluate_tasks:
        type: list
        elements: str
        choices: [devices, storage, parallel, preemption, workload]
        description: What to run.
      evaluate_users:
        type: list
        elements: str
        description: Whose jobs they are; by default the first three of `users_accounts`. The first runs the containers.
      evaluate_image:
        type: str
        description: >-
          An image with PyTorch and scikit-learn, as a registry's name or the full path of a `docker save` file that the
          nodes share. By default `examples/Dockerfile` is built.
      evaluate_allow_cpu:
        type: bool
        description: Whether a job that holds a GPU may run on the CPU.
      evaluate_wait:
        type: int
        description: Seconds that a job may wait for its device. It is then given up, and reported as not tried.
      evaluate_tolerance:
        type: int
        description: By how many percent a card may be slower than its equals, or than the baseline.
      evaluate_new_baseline:
        type: bool
        description: Whether this run's figures replace the baseline's, if it passes.
