argument_specs:
  main:
    short_description: What a machine has, for the roles that depend on this one when they are used alone
