"""gpuyard: one inventory, one shared Slurm GPU cluster."""

__version__ = "0.1.0"
