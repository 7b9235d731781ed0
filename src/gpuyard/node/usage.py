"""Reading jobs' history from sacct."""

import os
import time

from ..core import usage
from .system import run


def _utc(moment: int) -> str:
    return time.strftime("%Y-%m-%dT%H:%M:%S", time.gmtime(moment))


def period(since: int, until: int) -> list[str]:
    return [f"--starttime={_utc(since)}", f"--endtime={_utc(until)}"]


def runs(*selection: str) -> list[usage.Run]:
    """A job's name may hold anything, a line break too, so fields end with a word that nobody can have foreseen."""
    end = os.urandom(6).hex()
    options = ["--allusers", "--allocations", "--duplicates", "--noheader", "--parsable", "--noconvert"]
    text = run(
        *("sacct", *options, f"--delimiter={end}", f"--format={','.join(usage.FIELDS)}", *selection),
        env={"TZ": "UTC", "SLURM_TIME_FORMAT": "%s"},
    )
    cells, width = text.split(end)[:-1], len(usage.FIELDS)
    rows = ([cells[n].lstrip("\n"), *cells[n + 1 : n + width]] for n in range(0, len(cells), width))
    return [found for row in rows if (found := usage.parse(dict(zip(usage.FIELDS, row, strict=True))))]
