"""Slurm lets a job wait for only one type of GPU. This moves a waiting job to whichever suitable type has room."""

from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import replace

from .ask import Ask, spread, suitable, within
from .catalog import Catalog, Kind, Node
from .queue import Job, Machine

# Slurm reserves whole nodes for a waiting job, which would idle the DGX's other devices. So it is told to reserve
# only for a job above this priority, and that is given to one large job at a time that has waited too long.
RESERVING = 10_000_000


def _add(pool: dict[str, Node], amounts: Mapping[str, Node], sign: int) -> None:
    for name, amount in amounts.items():
        if node := pool.get(name):
            devices = {kind: count + sign * amount.devices.get(kind, 0) for kind, count in node.devices.items()}
            pool[name] = Node(devices, node.cpus + sign * amount.cpus, node.ram_mib + sign * amount.ram_mib)


class _Room:
    """What is left as the waiting jobs, in order of priority, are each given something."""

    def __init__(self, catalog: Catalog, machines: Mapping[str, Machine], jobs: Sequence[Job]) -> None:
        self.catalog, self.machines = catalog, machines
        self.free = {
            name: each.free for name, each in machines.items() if name in catalog.nodes and not each.out_of_service
        }
        self.takeable = dict(self.free)  # with what scavengers hold
        self.used: dict[tuple[str, str], Counter[str]] = defaultdict(Counter)
        for job in jobs:
            if job.scavenges:
                _add(self.takeable, job.holds, +1)
            for held in job.holds.values():
                self._charge(job, held.devices)

    def _charge(self, job: Job, devices: Mapping[str, int]) -> None:
        for key in ((job.account, job.user), (job.account, "")):
            self.used[key].update({kind: count for kind, count in devices.items() if self.catalog.kind(kind)})

    def _allowed(self, job: Job, ask: Ask, kind: Kind) -> bool:
        limits = (
            (self.catalog.user_limits.get(job.user, {}), self.used[job.account, job.user]),
            (self.catalog.group_limits.get(job.account, {}), self.used[job.account, ""]),
        )
        return job.scavenges or within(limits, kind.name, ask.total)

    def choose(self, job: Job, ask: Ask) -> Kind | None:
        """The cheapest that is free; else one that scavengers hold; else the cheapest that is worth waiting for."""
        kinds = [kind for kind in suitable(ask, self.catalog) if self._allowed(job, ask, kind)]
        usable = [
            name for name in self.free if not self.machines[name].reserved or self.catalog.nodes[name].owner == job.user
        ]
        # A node that is clearing up may be doing so for this very job.
        clearing = any(
            "COMPLETING" in self.machines[name].flags and job.kind in self.free[name].devices for name in usable
        )
        vacant = [name for name in usable if not ask.alone or "IDLE" in self.machines[name].flags]
        for pool in (self.free,) if job.scavenges or clearing else (self.free, self.takeable):
            for kind in kinds:
                if (taken := spread(ask, kind, {name: pool[name] for name in vacant})) is not None:
                    _add(self.free, taken, -1)
                    _add(self.takeable, taken, -1)
                    self._charge(job, {kind.name: ask.total})
                    return kind
        if clearing:
            return None
        in_service = {name: self.catalog.nodes[name] for name in usable}
        return next((kind for kind in kinds if spread(ask, kind, in_service) is not None), None)


def moves(catalog: Catalog, machines: Mapping[str, Machine], jobs: Sequence[Job]) -> dict[str, dict[str, str]]:
    """The fields to change, by job id."""
    room, found = _Room(catalog, machines, jobs), {}
    waiting = sorted((job for job in jobs if job.ready), key=lambda job: -job.priority)
    for job in waiting:
        if job.ask and (kind := room.choose(job, job.ask)) and kind.name != job.kind:
            found[job.id] = job.ask.fields_for(kind)
    large = (job for job in waiting if not job.scavenges and (job.ask is None or job.ask.total > 1 or job.ask.alone))
    overdue = next(
        (job for job in large if job.waited >= catalog.reserve_after and job.reason in ("Resources", "Priority")), None
    )
    if overdue and overdue.priority < RESERVING:
        found.setdefault(overdue.id, {})["site_factor"] = str(RESERVING)
    return found


def wants(job: Job, kind: str, node: str, catalog: Catalog) -> bool:
    """Whether a waiting job could use a device of this type on this node."""
    if not job.ready or job.ask is None or job.limited:
        return False
    return (job.ask.where is None or node in job.ask.where) and bool(
        job.ask.kind in (None, kind) and suitable(replace(job.ask, kind=kind), catalog)
    )
