"""Keeping a placeholder job on each device that someone uses by hand. core/policy/by_hand.py has the rules."""

import time
from collections.abc import Collection, Sequence

from ...core.hardware.devices import Device
from ...core.policy import reserved
from ...core.policy.by_hand import NOTICE, Pace
from ...core.policy.catalog import Catalog
from ...core.policy.queue import Machine
from ..slurm import lull, placeholders, queue, reservations
from ..slurm.nodes import read_machines
from ..system.shell import wait_until
from .holders import Holders, devices_of


def _in_use(node: str, machine: Machine) -> bool:
    """Whether a reserved node takes a group's jobs. Slurm then draws the placeholders in as well."""
    return reserved.on({node: machine}, reservations.windows())[node].booked is not None


def _is_shut(node: str, machine: Machine | None) -> bool:
    if machine and machine.reserved and lull.is_on(node):  # the placeholders outlast a restart of slurmd
        return False
    return machine is None or machine.out_of_service or (machine.reserved and not _in_use(node, machine))


class Keeper:
    """After a restart it takes over the placeholders that it finds."""

    def __init__(self) -> None:
        self._paces: dict[Device, Pace] = {}
        self._placed: dict[str, Device | None] = {}  # by job; None while its device is not known
        self._sure = False  # that there are no others
        self._noticed: dict[str, float] = {}  # when a job was first seen preempted, or with no known device
        self._holders = Holders()

    def settle(
        self, node: str, policy: Catalog, offered: Sequence[Device], used: Collection[Device]
    ) -> dict[Device, list[str]]:
        """Returns the people's jobs that hold the used devices all the same."""
        now = time.monotonic()
        for device in used:
            self._paces.setdefault(device, Pace(now)).used_at = now
        self._paces = {device: pace for device, pace in self._paces.items() if not pace.forgettable(now)}
        if self._sure and not used and not self._placed:
            return {}
        machine = read_machines(policy).get(node)
        shut = _is_shut(node, machine)
        wanted = set() if shut else {device for device, pace in self._paces.items() if pace.wanted(now)}
        self._survey(node, offered)
        self._prune(node, wanted)
        holders = self._holders.of(node, offered) if used else {}
        free = [device for device, jobs in holders.items() if not jobs and device not in self._placed.values()]
        due = [each for each in free if each in used and each in wanted and self._due(each, now)]
        if due and machine and machine.free.cpus > 0:
            self._place(node, offered, free, due)
            self._prune(node, wanted)
        return {device: [job.id for job in holders[device]] for device in used}

    def _due(self, device: Device, now: float) -> bool:
        pace = self._paces[device]
        if not pace.may_try(now) or None in self._placed.values():
            return False
        waiting = queue.jobs(states=["PENDING"]) if pace.standing_back(now) else []
        return not any(job.ready and job.kind in (device.type, None) for job in waiting)

    def _place(self, node: str, offered: Sequence[Device], free: Sequence[Device], due: Sequence[Device]) -> None:
        """A job cannot name its device. Slurm tends to give out the first that is free, so those up to the wanted one
        are asked for, and the rest of its type only if that misses."""
        for device in due:
            self._paces[device].tried(time.monotonic())
        alike = [each for each in free if any(each.type == device.type for device in due)]
        first = [each for n, each in enumerate(alike) if any(d.type == each.type and d in due for d in alike[n:])]
        self._sure, complaint = False, ""
        for wave in filter(None, (first, [each for each in alike if each not in first])):
            complaint = placeholders.allocate(node, [each.type for each in wave])
            wait_until(lambda: self._survey(node, offered), 1)  # slurmd takes a moment to confine a new job
            if complaint or None in self._placed.values() or set(due) <= set(self._placed.values()):
                break
        for device in due:
            if device in self._placed.values():
                self._paces[device].misses = 0
            else:
                print(f"GPU {device.index} ({device.type}) has no placeholder yet. {complaint}", flush=True)

    def _survey(self, node: str, offered: Sequence[Device]) -> bool:
        """Returns whether each placeholder's device is known. Once a job is preempted, that cannot be found out."""
        now, known, noticed = time.monotonic(), self._placed, self._noticed
        listed = placeholders.listed(node)
        self._placed, self._noticed, self._sure = {}, {}, True
        for each in listed:
            own = [device] if (device := known.get(each.job)) else devices_of(each.job, offered)
            self._placed[each.job] = own[0] if len(own) == 1 else None
            if each.preempted or len(own) != 1:
                self._noticed[each.job] = noticed.get(each.job, now)
            placeholders.renew(each)
        return None not in self._placed.values()

    def _prune(self, node: str, wanted: Collection[Device]) -> None:
        now, leaving = time.monotonic(), []
        for job, device in self._placed.items():
            if not wanted or (device and device not in wanted):
                leaving.append(job)
            elif now - self._noticed.get(job, now) >= NOTICE:
                leaving.append(job)
                for each in [device] if device else wanted:
                    self._paces[each].yielded_at = now
        if leaving:
            placeholders.end(node, leaving, seconds=2)
            self._placed = {job: device for job, device in self._placed.items() if job not in leaving}
