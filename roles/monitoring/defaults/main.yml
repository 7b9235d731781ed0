monitoring_enabled: false
monitoring_listen_address: 127.0.0.1
monitoring_first_port: 9590
monitoring_retention: 90d
monitoring_receiver: {}
monitoring_dcgm_exporters: []
