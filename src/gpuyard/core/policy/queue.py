"""A moment in the life of the cluster, as Slurm's commands tell it."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, field

from .ask import Ask
from .catalog import SCAVENGER, Node

# A job that waits for one of these waits for something other than resources.
_NOT_READY = (
    *("BeginTime", "Dependency", "JobHeld", "JobArrayTaskLimit", "job_requeued_in_held", "launch_failed"),
    *("QOSMax", "Licenses", "Partition", "BadConstraints"),
)


def clock_seconds(text: str) -> int | None:
    """Of a time as Slurm prints it, from `1:30` to `2-01:00:00`. None for anything else, such as UNLIMITED."""
    match = re.fullmatch(r"(?:([0-9]{1,5})-)?(?:([0-9]{1,6}):)?([0-9]{1,2}):([0-9]{2})(?:\.[0-9]+)?", text)
    if match is None:
        return None
    return sum(int(part or 0) * unit for part, unit in zip(match.groups(), (86400, 3600, 60, 1), strict=True))


@dataclass(frozen=True)
class Job:
    id: str
    user: str
    account: str
    tier: str
    state: str
    reason: str = "None"
    priority: int = 0
    waited: int = 0  # seconds
    ends: str = ""
    ran: int = 0  # seconds
    limit: int | None = None  # likewise
    batch: bool = True
    requeue: bool = True
    kind: str | None = None  # the GPU type that it has, or waits for
    ask: Ask | None = None
    holds: Mapping[str, Node] = field(default_factory=dict)  # by node, while it runs
    shared_gpu: int | None = None  # which of its node's GPUs, for a shard or MPS job

    @property
    def scavenges(self) -> bool:
        return self.tier == SCAVENGER

    @property
    def ready(self) -> bool:
        """Waiting, and only for room."""
        return self.state == "PENDING" and not self.reason.replace(" ", "_").startswith(_NOT_READY)

    @property
    def parked(self) -> bool:
        """Held until its device exists. Slurm takes a hold that job_submit.lua sets for the owner's."""
        return self.state == "PENDING" and self.reason == "JobHeldUser" and bool(self.ask and self.ask.parked)

    @property
    def limited(self) -> bool:
        return "Limit" in self.reason or self.reason.startswith(("Assoc", "QOS"))


@dataclass(frozen=True)
class Machine:
    flags: frozenset[str]
    free: Node
    reason: str = ""
    outside: tuple[Mapping[str, object], ...] = ()  # GPU processes that belong to no job

    @property
    def out_of_service(self) -> bool:
        return bool(self.flags & {"DOWN", "DRAIN", "FAIL", "MAINTENANCE", "NOT_RESPONDING", "UNKNOWN", "INVALID_REG"})

    @property
    def reserved(self) -> bool:
        return "RESERVED" in self.flags
