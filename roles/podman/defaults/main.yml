podman_search_registries: [docker.io]
podman_insecure_registries: []
podman_registry_mirrors: {}
podman_users: []
