argument_specs:
  main:
    short_description: One change at a time, with its plan shown first
    options:
      change_confirm:
        type: bool
        description: Ask before carrying out a plan. `gpuyard` sets it on a terminal, unless given --yes.
