reboot_drain_timeout: 86400
reboot_timeout: 1200
