docker_manage: true
docker_packages: []
docker_settings: {}
