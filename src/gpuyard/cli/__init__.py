"""The `gpuyard` command."""
