"""Choosing a MIG layout from the jobs that a cluster has seen."""
