argument_specs:
  main:
    short_description: Keep the time daemon that a machine has, or install chrony
    options:
      timesync_manage:
        type: bool
        description: False leaves the clock alone, as on a virtual machine that gets the time from its host.
      timesync_servers:
        type: list
        elements: str
        description: NTP servers to add for chrony or systemd-timesyncd, where the distribution's cannot be reached.
