"""`gpuyard evaluate`: which jobs to run, and what their results mean."""
