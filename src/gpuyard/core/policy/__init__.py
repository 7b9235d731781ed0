"""Who gets which GPU, and when. Slurm schedules; this gives it rules."""
