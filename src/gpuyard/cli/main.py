"""Turns an AI lab's machines into one shared Slurm GPU cluster. Exit status: 0 done, 1 failed, 2 refused input."""

import argparse
import os
import pkgutil
import sys
from functools import partial
from importlib import import_module

from .. import __version__
from ..core.errors import Failure, Refusal
from . import commands as registry


def make_parser() -> argparse.ArgumentParser:
    # No abbreviations: an option meant for Ansible must not be taken for one of ours.
    make = partial(argparse.ArgumentParser, allow_abbrev=False)
    parser = make(prog="gpuyard", description=__doc__)
    parser.add_argument("--version", action="version", version=f"gpuyard {__version__}")
    commands = parser.add_subparsers(dest="command", required=True, parser_class=make)  # type: ignore[call-overload]
    for each in pkgutil.iter_modules(registry.__path__):
        import_module(f"{registry.__name__}.{each.name}").register(commands)
    return parser


def parse(argv: list[str]) -> argparse.Namespace:
    parser = make_parser()
    split = argv.index("--") if "--" in argv else len(argv)
    arguments, unknown = parser.parse_known_args(argv[:split])
    for name, words in (("ansible", unknown), ("words", argv[split + 1 :])):
        if words and not hasattr(arguments, name):
            parser.error(f"unrecognized arguments: {' '.join(words)}")
        setattr(arguments, name, words)
    return arguments


def main(argv: list[str] | None = None) -> int:
    arguments = parse(sys.argv[1:] if argv is None else argv)
    try:
        status = int(arguments.run(arguments))
        sys.stdout.flush()
        return status
    except BrokenPipeError:  # as under `| head`
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 1
    except (Failure, OSError) as error:
        print(error, file=sys.stderr)
        return 2 if isinstance(error, Refusal) else 1
    except KeyboardInterrupt:
        print("Interrupted. It is safe to run this again.", file=sys.stderr)
        return 1
    except Exception as error:
        if os.environ.get("GPUYARD_DEBUG"):
            raise
        print(f"gpuyard did not expect {type(error).__name__}: {error}", file=sys.stderr)
        print("Report it with the output under GPUYARD_DEBUG=1.", file=sys.stderr)
        return 1
