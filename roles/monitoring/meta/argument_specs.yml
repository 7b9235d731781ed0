argument_specs:
  main:
    short_description: Prometheus, Alertmanager and the exporters
    options:
      monitoring_enabled:
        type: bool
        description: Whether to run them. Switching this off stops them, and keeps their history.
      monitoring_listen_address:
        type: str
        description: The controller's address on which Prometheus answers queries. It asks for no password.
      monitoring_first_port:
        type: int
        description: Prometheus's port. Alertmanager has the next, and each machine's exporter the one after.
      monitoring_retention:
        type: str
        description: How long metrics are kept, within 10 GB.
      monitoring_receiver:
        type: dict
        no_log: true
        description: Where alerts go, as an Alertmanager receiver, such as `email_configs` or `slack_configs`.
      monitoring_dcgm_exporters:
        type: list
        elements: str
        description: Hosts that already run NVIDIA's DCGM exporter, as `HOST`, or `HOST:PORT` if that is not 9400.
