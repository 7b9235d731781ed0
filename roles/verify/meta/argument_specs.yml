argument_specs:
  main: &verify
    short_description: A real job on every GPU and slice
    options:
      verify_wait:
        type: int
        description: Seconds that a job waits for its device. A device that stays taken is reported as busy, not as proven.
  admit: *verify
