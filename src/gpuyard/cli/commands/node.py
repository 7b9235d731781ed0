"""`gpuyard node add` and `gpuyard node remove`."""

import argparse
from typing import Any

from .. import change
from . import group


def register(commands: Any) -> None:
    actions = group(commands, "node", "add a machine to the cluster, or take one out")
    parser = actions.add_parser("add", help="take a machine from ssh access to a proven node")
    parser.add_argument("name", metavar="NAME", help="its name in the site and in Slurm")
    parser.add_argument("address", metavar="ADDRESS", help="the IP address or host name that ssh reaches")
    parser.add_argument("--user", default="", help="the ssh user, if not the site's usual one")
    parser.add_argument("--login", action="store_true", help="people only submit jobs from it")
    change.add_options(parser)
    parser.set_defaults(run=add)

    parser = actions.add_parser("remove", aliases=["retire"], help="let a machine's jobs finish, and take it out")
    parser.add_argument("name", metavar="NAME")
    change.add_options(parser)
    parser.set_defaults(run=lambda arguments: change.run("retire", arguments, node_name=arguments.name))


def add(arguments: argparse.Namespace) -> int:
    return change.run(
        "onboard",
        arguments,
        node_name=arguments.name,
        node_address=arguments.address,
        node_user=arguments.user,
        node_group="login" if arguments.login else "compute",
    )
