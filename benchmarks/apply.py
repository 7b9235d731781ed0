"""`gpuyard apply` with nothing to change, against the floor: one `ping` task with stock Ansible on the same machines.

It uses the running lab, and first applies once. The target is for all seven machines: `gpuyard lab up --full`.
"""

import argparse
import re
import sys
import tempfile
from pathlib import Path

from figures import BIN, in_turn, measure, show

from gpuyard.paths import PROJECT

PING = "[{hosts: all, gather_facts: false, tasks: [{ansible.builtin.ping: }]}]"


def compare(site: Path, rounds: int, stock: bool, target: float | None = 10) -> bool:
    """Returns whether the target is missed."""
    apply = [BIN / "gpuyard", "apply", "--site", site]
    with tempfile.NamedTemporaryFile("w", suffix=".yml") as play:
        play.write(PING)
        play.flush()
        ping = [BIN / "ansible-playbook", "--inventory", site / "hosts.yml", play.name]
        env = {"ANSIBLE_CONFIG": str(PROJECT / "ansible.cfg"), "ANSIBLE_STRATEGY": "linear"}
        # Before each floor, a run that opens ssh's shared connections: it must not pay for them.
        commands = {"connect": ping, "floor": ping, "apply": apply}
        costs = in_turn(commands | ({"stock": [*apply, "--no-mitogen"]} if stock else {}), rounds, env)
    if any(re.search(r"changed=[1-9]|unreachable=[1-9]", each.output) for each in costs.values()):
        sys.exit("A run changed something or missed a machine, so this is not the time of a run with nothing to do.")
    machines, floor = costs["floor"].output.count(": ok=") // rounds, costs["floor"].seconds
    show(f"one ping of {machines} machines, stock Ansible: the floor", floor, "s")
    if stock:
        show("apply --no-mitogen, nothing to change", costs["stock"].seconds, "s")
        show("  against the floor", costs["stock"].seconds / floor, "times")
    show("apply, nothing to change", costs["apply"].seconds, "s")
    show("  for each machine", costs["apply"].seconds / machines, "s")
    return show("  against the floor", costs["apply"].seconds / floor, "times", target)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--no-stock", action="store_true", help="leave out the slow runs without Mitogen")
    given = parser.parse_args()
    site = Path(measure([BIN / "gpuyard", "lab", "site"]).output.strip())
    measure([BIN / "gpuyard", "apply", "--site", site])
    return int(compare(site, given.rounds, not given.no_stock))


if __name__ == "__main__":
    sys.exit(main())
