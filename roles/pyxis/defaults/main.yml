pyxis_install: true
pyxis_url: ""
pyxis_sha256: ""
pyxis_repository: null
pyxis_path: /var/lib/gpuyard/pyxis
pyxis_min_free_gb: 20
pyxis_settings: {}
