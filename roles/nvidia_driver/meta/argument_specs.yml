argument_specs:
  main:
    short_description: The NVIDIA driver that a host's cards need, held against upgrades
    options:
      nvidia_driver_install:
        type: bool
        description: Whether a compute host with NVIDIA cards and no driver gets one. A driver that is there is always kept.
      nvidia_driver_branch:
        type: int
        description: The branch to install on Ubuntu; Debian has only one. Titan Xp and Titan V need 580 or older.
      nvidia_driver_module:
        type: str
        choices: [auto, open, proprietary]
        description: The kernel module to install. `auto` takes the proprietary one for cards before Turing, else the open one.
      nvidia_driver_packages:
        type: list
        elements: str
        description: Packages, as name or name=version, to install in place of the distribution's usual ones.
      nvidia_driver_fabric_manager:
        type: bool
        description: Whether a host with NVSwitches needs Fabric Manager. False suits a guest whose hypervisor runs it.
      nvidia_driver_hold:
        type: bool
        description: Whether apt holds every package of the driver, except on DGX OS. False releases gpuyard's holds.
