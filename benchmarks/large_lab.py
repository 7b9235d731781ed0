"""Converge a lab of many containers from bare machines, report the cost for each, and remove it again."""

import argparse
import os
import sys

from apply import compare
from figures import BIN, measure, show

from gpuyard.lab import host, life, machines


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--nodes", type=int, default=30, choices=range(7, 101), metavar="7..100")
    nodes = parser.parse_args().nodes
    if machines.containers(host.engine()):
        sys.exit("A lab is running, and this needs its place. Remove it with `gpuyard lab down`.")
    os.environ.setdefault("ANSIBLE_TIMEOUT", "120")  # all machines share this one's cores, so a login can take long
    try:
        site = life.create(full=True, more=nodes - 7)
        first = measure([BIN / "gpuyard", "apply", "--site", site])
        if first.output.count("proven by jobs") != nodes:
            sys.exit(f"{first.output[-3000:]}\nNot every machine was proven by a job.")
        show(f"first apply on {nodes} bare machines", first.seconds, "s")
        show("  for each machine", first.seconds / nodes, "s")
        compare(site, rounds=1, stock=False, target=None)
    finally:
        life.destroy()
    return 0


if __name__ == "__main__":
    sys.exit(main())
