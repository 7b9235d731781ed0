"""What `gpuyard doctor` needs to know of a machine. Nothing is changed."""

import hashlib
import time
from contextlib import suppress
from dataclasses import asdict
from typing import Any

from ..core.errors import Failure
from . import backup, gpus, health, hold, lock, services, slurm
from .system import SLURM_CONF, attempt, read

_UNITS = {
    "controller": ("mariadb", "slurmdbd", "slurmctld", "gpuyard-steward"),
    "compute": ("slurmd", "gpuyard-agent", "gpuyard-health.timer"),
}


def visit(groups: list[str]) -> dict[str, Any]:
    conf = read(SLURM_CONF)
    if conf is None:
        return {"conf": None}
    units = ["munge", *(unit for group in groups for unit in _UNITS.get(group, ()))]
    running = services.active(units)
    asked = attempt("timeout", "15", "sinfo", "--noheader")
    unanswered = (asked.stderr.strip().splitlines() or ["no answer in 15 s"])[-1] if asked.returncode else None
    found = {
        "conf": hashlib.sha256(conf.encode(errors="replace")).hexdigest(),
        "stopped": [unit for unit in units if unit not in running],
        "unanswered": unanswered,
        "complaints": [asdict(each) for each in health.examine()] if gpus.SPEC.exists() else [],
    }
    return found | (_controller(not unanswered) if "controller" in groups else {})


def _controller(answers: bool) -> dict[str, Any]:
    found: dict[str, Any] = {"lock": lock.holder()}
    if backup.SCHEDULE.exists():  # until the first backup, the time at which they were switched on counts
        found["backup_age"] = time.time() - (backup.LAST if backup.LAST.exists() else backup.SCHEDULE).stat().st_mtime
    with suppress(Failure):
        if answers:
            held = hold.held()
            found["nodes"] = {
                name: {"flags": sorted(each.flags), "reason": each.reason, "held": name in held}
                for name, each in slurm.machines(slurm.catalog()).items()
            }
            waiting = slurm.jobs("--states=PENDING")
            found["stuck"] = [f"{job.id} ({job.user})" for job in waiting if job.reason == "BadConstraints"][:20]
    return found
