"""`gpuyard-node`: what systemd, PAM, sudo and verification jobs run on a machine."""

import argparse
import sys
from importlib import import_module

from ..core.errors import Failure, Refusal


def _health() -> None:
    from .health import check, proof
    from .mig import converge
    from .slurm import drain

    for each in check.act():
        print(f"{each.cause}. {each.cure}", file=sys.stderr, flush=True)
    node = converge.saved_spec()["name"]
    due = drain.PROOF_DUE.exists() and (now := drain.state(node)) and not now.drained
    if due and (failures := proof.admit(node, 30).failures):
        raise Failure("\n".join(failures))


def _adopt() -> None:
    from .policy import access, job_cgroups

    job_cgroups.adopt(access.not_adopted())


# name: (module, function, summary). Modules are imported only when they are used.
_COMMANDS = {
    "restore": ("mig.restore", "restore", "restore MIG slices, device files and gres.conf"),
    "bind-vfio": ("mig.lend", "at_boot", "bind the GPUs that are lent to virtual machines to vfio-pci"),
    "check-pyxis": ("containers.pyxis", "guard", "switch pyxis off if Slurm can no longer load it"),
    "probe": ("hardware.device_test", "report", "say which of these files this job can open"),
    "steward": ("policy.steer", "serve", "move waiting jobs to the type of GPU that has room"),
    "mend-scripts": ("slurm.scripts", "mend", "replace the jobs' scripts that a power cut has torn"),
    "begin-lull": ("slurm.lull", "begin", "start no job on this node, since its slurmd is about to stop"),
    "end-lull": ("slurm.lull", "end", "let jobs start on it again"),
    "notify": ("notify.service", "serve", "send jobs' messages, and the heartbeat"),
    "backup-steward": ("policy.steer", "serve_on_backup", "the steward, whenever the backup controller is in control"),
    "stamp-state": ("slurm.failover", "stamp", "say in the shared state folder which slurm.conf is in force"),
    "check-state": ("slurm.failover", "check", "fail unless this machine's slurm.conf is that one"),
    "agent": ("policy.gpu_watch", "serve", "watch GPU use outside Slurm, idle jobs and peak GPU memory"),
    "health": ("main", "_health", "drain this node if something is wrong with it, or lift that drain"),
    "people": ("people.follow", "one_round", "follow the groups from which the site takes its people"),
    "quotas": ("storage.quotas", "repeat", "give new homes their quota"),
    "refit": ("mig.reslice", "refit_queue", "point queued jobs at types of GPU that still exist"),
    "adopt": ("main", "_adopt", "move an ssh session into its user's job"),
    "reclaim": ("policy.owner", "reclaim", "reserve this machine for its owner"),
    "lend": ("policy.owner", "lend", "end that reservation"),
}


def main() -> int:
    parser = argparse.ArgumentParser(prog="gpuyard-node", description=__doc__)
    commands = parser.add_subparsers(dest="command", required=True)
    for name, (_, _, summary) in _COMMANDS.items():
        commands.add_parser(name, help=summary)
    commands.choices["probe"].add_argument("files", nargs="*")
    for name in ("begin-lull", "end-lull"):
        commands.choices[name].add_argument("node")
    arguments = vars(parser.parse_args())
    module, function, _ = _COMMANDS[arguments.pop("command")]
    try:
        getattr(import_module(f".{module}", __package__), function)(**arguments)
    except Failure as error:
        print(error, file=sys.stderr)
        return 2 if isinstance(error, Refusal) else 1
    return 0
