"""What runs on the machines of the cluster: the standard library and pynvml only, Python 3.10."""
