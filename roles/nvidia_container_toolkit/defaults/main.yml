nvidia_container_toolkit_install: true
nvidia_container_toolkit_version: 1.19.1-1
nvidia_container_toolkit_repository: https://nvidia.github.io/libnvidia-container/stable/deb/$(ARCH)
nvidia_container_toolkit_key: https://nvidia.github.io/libnvidia-container/gpgkey
