"""`gpuyard backup`, `restore`, `rotate-key`, `upgrade slurm`, `upgrade driver` and `reboot`."""

import argparse
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

from .. import change
from . import group


def register(commands: Any) -> None:
    def add(family: Any, name: str, summary: str, run: Callable[[argparse.Namespace], int]) -> Any:
        parser = family.add_parser(name, help=summary, description=summary)
        change.add_options(parser)
        parser.set_defaults(run=run)
        return parser

    parser = add(commands, "backup", "back up the controller now, and fetch a copy", backup)
    parser.add_argument("--to", type=Path, metavar="DIR", help="the copy's folder (default: the site's backups/)")

    parser = add(commands, "restore", "rebuild the controller from a backup", restore)
    parser.add_argument("file", type=Path, metavar="FILE", help="a backup on this computer")
    parser.add_argument("--overwrite", action="store_true", help="replace a queue and history that are newer")
    parser.add_argument("--end-newer-jobs", action="store_true", help="do not wait for jobs that began after it")

    add(commands, "rotate-key", "give the machines a new munge key", partial(change.run, "rotate_key"))
    add(commands, "reboot", "reboot the nodes one at a time, each after its jobs", partial(change.run, "reboot"))
    upgrades = group(commands, "upgrade", "upgrade Slurm or the NVIDIA driver")
    add(upgrades, "slurm", "upgrade Slurm under its running jobs", partial(change.run, "upgrade_slurm"))
    add(upgrades, "driver", "upgrade the driver one node at a time", partial(change.run, "upgrade_driver"))


def backup(arguments: argparse.Namespace) -> int:
    return change.run(
        "backup", arguments, **({"backup_fetch_dir": str(arguments.to.resolve())} if arguments.to else {})
    )


def restore(arguments: argparse.Namespace) -> int:
    return change.run(
        "restore",
        arguments,
        backup_restore_file=str(arguments.file.resolve()),
        backup_restore_overwrite=arguments.overwrite,
        backup_restore_end_jobs=arguments.end_newer_jobs,
    )
