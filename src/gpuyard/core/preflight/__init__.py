"""Every reason not to touch the cluster, found before anything changes and reported at once."""
