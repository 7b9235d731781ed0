"""`gpuyard mig apply`."""

from functools import partial
from typing import Any

from .. import change
from . import group


def register(commands: Any) -> None:
    actions = group(commands, "mig", "change, show or choose the MIG layout")
    parser = actions.add_parser("apply", help="cut the GPUs as nvidia_mig_layout says, once their jobs have finished")
    change.add_options(parser)
    parser.set_defaults(run=partial(change.run, "mig"))
