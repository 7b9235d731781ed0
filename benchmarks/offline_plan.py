"""What `gpuyard plan --offline` costs for many DGX A100s, each with two GPUs sliced, and for a tenth as many."""

import argparse
import ipaddress
import sys
import tempfile
from pathlib import Path

import yaml
from figures import BIN, in_turn, show

from gpuyard.paths import EXAMPLE_SITE


def write_site(folder: Path, nodes: int, **variables: object) -> Path:
    """The nodes' addresses are on loopback, so that nothing made from this site can reach a machine."""
    for part in ("hardware", "group_vars"):
        (folder / part).mkdir(parents=True)
    record = yaml.safe_load((EXAMPLE_SITE / "hardware/dgx.yml").read_text())
    text = yaml.safe_dump(record | {"name": "NODE", "hostname": "NODE", "address": "ADDRESS"}, default_flow_style=None)
    for number in range(1, nodes + 1):
        name, address = f"n{number:04}", ipaddress.ip_address("127.1.0.0") + number
        own = text.replace("NODE", name).replace("ADDRESS", str(address)).replace("GPU-", f"GPU-{number:04}")
        (folder / f"hardware/{name}.yml").write_text(own)
    groups = {"controller": {"hosts": {"n0001": None}}, "compute": {"hosts": {f"n[0001:{nodes:04}]": None}}}
    (folder / "hosts.yml").write_text(yaml.safe_dump(groups))
    layout = yaml.safe_load((EXAMPLE_SITE / "hosts.yml").read_text())["compute"]["hosts"]["dgx"]
    people = [{"name": f"user{number}", "uid": 3000 + number} for number in range(50)]
    (folder / "group_vars/all.yml").write_text(yaml.safe_dump(layout | {"users_accounts": people} | variables))
    return folder


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--nodes", type=int, default=1000)
    parser.add_argument("--rounds", type=int, default=3)
    given = parser.parse_args()
    sizes = {"small": max(1, given.nodes // 10), "large": given.nodes}
    with tempfile.TemporaryDirectory() as folder:
        sites = {name: write_site(Path(folder, name), nodes) for name, nodes in sizes.items()}
        costs = in_turn(
            {name: [BIN / "gpuyard", "plan", "--offline", "--site", site] for name, site in sites.items()}, given.rounds
        )
    large, what = costs["large"], f"plan --offline, {given.nodes} nodes and {8 * given.nodes} GPUs"
    if large.output.count("\nNodeName=") != given.nodes * given.rounds:
        sys.exit("The plan does not have every node.")
    missed = [
        show(what, large.seconds, "s", 10),
        show("  CPU time", large.cpu_seconds, "s"),
        show("  memory of the largest process", large.megabytes, "MB", 500),
        show(f"  CPU time against {sizes['small']} nodes", large.cpu_seconds / costs["small"].cpu_seconds, "times", 12),
    ]
    return int(any(missed))


if __name__ == "__main__":
    sys.exit(main())
