argument_specs:
  main:
    short_description: One random key per site, with which the machines trust each other
    options:
      munge_allow_new_key:
        type: bool
        description: Lets a running cluster get new secrets when the site's secrets.yml is lost. Pass it once, with -e.
