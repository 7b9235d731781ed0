yard_cache_dir: /var/lib/gpuyard/cache
yard_cache_gib: 200
yard_build_memory: 4g
