"""Noticing a job that holds GPUs without using them."""

from collections.abc import Sequence
from enum import Enum

from .catalog import Catalog


class Verdict(Enum):
    LEAVE = "leave"
    WARN = "warn"
    END = "end"


def is_idle(utilisations: Sequence[int | None]) -> bool:
    """Of each of the job's devices, in percent. Unknown, as on a MIG slice, is never idle."""
    return bool(utilisations) and all(each == 0 for each in utilisations)


def judge(catalog: Catalog, idle_for: float, warned_for: float | None, wanted: bool) -> Verdict:
    """The owner always has the whole time between the two settings to react to the warning."""
    if catalog.idle_warn is None or idle_for < catalog.idle_warn:
        return Verdict.LEAVE
    if warned_for is None:
        return Verdict.WARN
    if wanted and catalog.idle_end is not None and warned_for >= catalog.idle_end - catalog.idle_warn:
        return Verdict.END
    return Verdict.LEAVE
