nvidia_driver_install: true
nvidia_driver_branch: 580
nvidia_driver_module: auto
nvidia_driver_packages: []
nvidia_driver_fabric_manager: true
nvidia_driver_hold: true
