"""`gpuyard completion`."""

import argparse
from typing import Any


def register(commands: Any) -> None:
    parser = commands.add_parser("completion", help="print a script that makes Tab complete gpuyard's commands")
    parser.add_argument("shell", choices=("bash", "zsh"))
    parser.epilog = 'Put this in ~/.bashrc: eval "$(gpuyard completion bash)"'
    parser.set_defaults(run=completion)


def completion(arguments: argparse.Namespace) -> int:
    import shtab

    from ..main import make_parser

    print(shtab.complete(make_parser(), arguments.shell))
    return 0
