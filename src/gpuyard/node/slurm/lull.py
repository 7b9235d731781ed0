"""Starting no job on a node while its slurmd restarts. slurmd's unit calls this around every stop and start.

A slurmd that stops hangs up on a launch that is on its way, and the controller waits only ten seconds for the next one.
Slurm then counts the job as failed by its node, and ends it for good unless it may be requeued."""

from contextlib import suppress

from ...core.accounts import VERIFIER
from ...core.errors import Failure
from ...core.policy.queue import clock_seconds
from ..system.shell import attempt, run, wait_until
from . import node_records, reservations, squeue
from .client import within

_MINUTES = 1  # so that it ends by itself where slurmd does not come back, or cannot reach the controller
_LAUNCH = 2  # seconds after which a job has reached its node
_PATIENCE = 5  # seconds, for the controller and for the launches
_SHUT = {"DRAIN", "DOWN", "FAIL", "MAINTENANCE"}


def _name(node: str) -> str:
    return f"gpuyard_{node}.restart"


def _scontrol(*words: str) -> str:
    return run(*within(_PATIENCE), "scontrol", *words)


def _launching(node: str) -> bool:
    rows = squeue.rows(["TimeUsed"], node=node, states=["RUNNING"], seconds=_PATIENCE)
    return any((clock_seconds(row["TimeUsed"]) or 0) < _LAUNCH for row in rows)


def is_on(node: str) -> bool:
    return any(each.name == _name(node) for each in reservations.windows())


def begin(node: str) -> None:
    with suppress(Failure):  # a controller that does not answer starts no job
        if _name(node) in _scontrol("show", "reservations"):
            end(node)
        if not _SHUT & set(node_records.parse(_scontrol("show", "node", node))["State"].split("+")):
            terms = (f"Nodes={node}", f"Users={VERIFIER}", "StartTime=now", f"Duration={_MINUTES}")
            _scontrol("create", f"ReservationName={_name(node)}", *terms, "Flags=MAINT,IGNORE_JOBS")
        wait_until(lambda: not _launching(node), _PATIENCE)


def end(node: str) -> None:
    attempt(*within(_PATIENCE), "scontrol", "delete", f"ReservationName={_name(node)}")
