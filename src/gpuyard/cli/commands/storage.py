"""`gpuyard storage apply`."""

import argparse
from typing import Any

from .. import change
from . import group


def register(commands: Any) -> None:
    actions = group(commands, "storage", "shared homes and datasets")
    parser = actions.add_parser("apply", help="export, mount and unmount as storage_shares says")
    change.add_options(parser)
    parser.set_defaults(run=apply)


def apply(arguments: argparse.Namespace) -> int:
    return change.run("storage", arguments)
