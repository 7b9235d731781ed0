"""What past jobs say about those that have not ended."""

from bisect import bisect_right
from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import accumulate
from math import inf

from .replay import Job

_ENOUGH_ALIKE = 5
_UNKNOWN = 3600.0  # seconds, with no history and no time limit


@dataclass(frozen=True)
class Open:
    """A job that waits or runs. Its `job.duration` is its time limit, since its real length is not known."""

    job: Job
    started: float | None = None
    node: str = ""
    kind: str | None = None  # of the devices that it holds; None for a job with no GPU


class Lengths:
    """How long a job takes, from past jobs that needed as much memory and ran longer than it has so far."""

    def __init__(self, past: Sequence[Job]) -> None:
        groups: dict[int | None, list[float]] = {None: []}
        for job in sorted(past, key=lambda job: job.duration):
            groups[None].append(job.duration)
            groups.setdefault(job.memory_mib, []).append(job.duration)
        self._groups = {key: (each, [0.0, *accumulate(each)]) for key, each in groups.items()}

    def expected(self, job: Job, age: float = 0) -> float:
        for key, enough in ((job.memory_mib, _ENOUGH_ALIKE), (None, 1)):
            lengths, sums = self._groups.get(key, ([], [0.0]))
            shorter = bisect_right(lengths, age)
            if len(lengths) - shorter >= enough:
                return max(age, min(job.duration, (sums[-1] - sums[shorter]) / (len(lengths) - shorter)))
        return max(age, min(job.duration, 2 * age + _UNKNOWN))

    def end(self, running: Open, now: float) -> float:
        started = now if running.started is None else running.started
        return started + self.expected(running.job, now - started)

    def filled(self, unended: Open, now: float) -> Job:
        return replace(unended.job, duration=self.expected(unended.job, now - min(now, unended.started or inf)))

    def empty_at(self, node: str, unended: Sequence[Open], now: float) -> float:
        """The last of several jobs ends later than any one is expected to, so each is also given its longest."""
        running = [each for each in unended if each.started is not None and each.node == node]
        lengths, latest = self._groups[None][0], now
        for each in running:
            started = now if each.started is None else each.started
            longer = lengths[bisect_right(lengths, now - started) :]
            # The largest of n draws lies, on average, at the quantile n / (n + 1).
            unlucky = longer[len(longer) * len(running) // (len(running) + 1)] if longer else 0
            latest = max(latest, self.end(each, now), started + min(each.job.duration, unlucky))
        return latest
