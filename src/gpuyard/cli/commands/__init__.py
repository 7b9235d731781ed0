"""One file per family of commands. Each has `register`, and imports what is slow to load only when it runs."""

from typing import Any


def group(commands: Any, name: str, summary: str) -> Any:
    """The subcommands of `gpuyard NAME`, to which several files may add."""
    if name not in commands.choices:
        parser = commands.add_parser(name, help=summary)
        parser.subcommands = parser.add_subparsers(dest="action", required=True, parser_class=commands._parser_class)
    return commands.choices[name].subcommands
