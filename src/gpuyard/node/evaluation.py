"""Running an evaluation's container jobs with `yard`, as an ordinary user."""

import json
import re
import time
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from hashlib import sha256
from typing import Any

from ..core.evaluation import trials
from ..core.evaluation.trials import Trial
from ..core.policy.catalog import Catalog, Node
from ..core.policy.queue import Job
from . import slurm, usage
from .system import as_user, attempt, run

NAME = "gpuyard-evaluate"  # of the image, and so of the jobs
_DATA_MIB = 256
Outcome = dict[str, Any]


def cancel(users: Iterable[str]) -> None:
    """Also what an interrupted evaluation left."""
    for user in users:
        attempt("scancel", f"--user={user}", f"--name={NAME}")


def usable(catalog: Catalog, names: Iterable[str]) -> tuple[dict[str, Node], list[str], list[str]]:
    """The nodes that take jobs; failures for those that should; remarks on the rest."""
    machines, found, failures, remarks = slurm.machines(catalog), {}, [], []
    for name in names:
        if name not in machines:
            failures.append(f"{name}: Slurm does not know this node. Run `gpuyard apply`.")
        elif machines[name].out_of_service:
            why = machines[name].reason or "+".join(sorted(machines[name].flags)).lower()
            failures.append(f"{name}: it takes no jobs ({why}). Run `gpuyard doctor`, or leave it out with --limit.")
        elif machines[name].reserved:
            remarks.append(f"{name}: it is reserved or reclaimed, so it was not tried.")
        else:
            found[name] = catalog.nodes[name]
    return found, failures, remarks


@dataclass(frozen=True)
class Runner:
    user: str
    wait: int  # seconds that a job may spend in the queue
    image: str = ""

    def _run(self, *command: str, stdin: str = "") -> str:
        return run(*as_user(self.user), *command, stdin=stdin)

    @property
    def folder(self) -> str:
        return f"{self._run('printenv', 'HOME').strip()}/.local/share/gpuyard/evaluation"

    def clean(self) -> None:
        cancel([self.user])
        self._run("rm", "-rf", self.folder)

    def prepare(self, examples: Mapping[str, str], source: str) -> str:
        """Give the user the examples, and an image from `source` or else their Dockerfile. Returns its name."""
        self.clean()
        folder = self.folder
        self._run("mkdir", "-p", folder)
        for name, text in examples.items():
            self._run("tee", f"{folder}/{name}", stdin=text)
        version = attempt(*as_user(self.user), "stat", "--format=%s %Y", "--", source).stdout
        image = f"{NAME}:{sha256((source + version or examples['Dockerfile']).encode()).hexdigest()[:12]}"
        known = {each["name"] for each in json.loads(self._run("yard", "images", "--json"))}
        if image not in known:
            self._run("yard", *(("pull", "-t", image, "--", source) if source else ("build", "-t", image, folder)))
        for older in (name for name in known - {image} if name.startswith(f"{NAME}:")):
            self._run("yard", "rmi", older)
        return image

    def _submit(self, trial: Trial) -> Outcome:
        outcome: Outcome = {
            "stage": trial.stage,
            "nodes": trial.node or "two nodes",
            "node_count": 1 if trial.node else 2,
        }
        outcome |= {"type": trial.kind, "gpus": trial.gpus, "job": None, "status": "waiting", "problem": None}
        outcome |= {"restarts": 0, "ran_on": None, "uuids": "", "figures": {}}
        done = attempt(*as_user(self.user), "yard", "run", *trial.words(self.image, self.folder))
        if done.returncode:
            return outcome | {"status": "failed", "problem": f"its job was refused: {done.stderr.strip()}"}
        return outcome | {"job": done.stdout.strip()}

    def _log(self, job: str) -> str:
        return attempt(*as_user(self.user), "yard", "logs", job).stdout

    def _queued(self, outcomes: Sequence[Outcome]) -> dict[str, Job]:
        """Those of the jobs that are still in the queue, after giving up the ones that will not start."""
        queue = {job.id: job for job in slurm.jobs(f"--user={self.user}", f"--name={NAME}")}
        for outcome in outcomes:
            job = queue.get(outcome["job"])
            if job is None or job.state != "PENDING" or outcome["status"] != "waiting":
                continue
            if re.match("launch.failed|JobHeld|ReqNodeNotAvail,.UnavailableNodes", job.reason):
                outcome |= {
                    "status": "failed",
                    "problem": f"job {job.id} cannot start ({job.reason}). Run `gpuyard doctor`.",
                }
            elif job.waited > self.wait:
                outcome |= {
                    "status": "busy",
                    "problem": f"a job waited {self.wait} s ({job.reason}), and was given up.",
                }
            else:
                continue
            attempt("scancel", job.id)
        return {each["job"]: queue[each["job"]] for each in outcomes if each["job"] in queue}

    def _finish(self, trial: Trial, outcome: Outcome) -> Outcome:
        if outcome["status"] != "waiting":
            return outcome
        job, runs = outcome["job"], usage.ended([outcome["job"]])[outcome["job"]]
        if not runs:
            return outcome | {"status": "failed", "problem": f"job {job} was cancelled before it started."}
        log, tasks = self._log(job).strip().splitlines(), []
        for line in log:
            with suppress(ValueError, KeyError, TypeError):
                said = json.loads(line)
                outcome["figures"] |= {f"{said['task']}.{name}": value for name, value in said["figures"].items()}
                outcome |= {"ran_on": said["ran_on"], "uuids": said["uuids"]}
                tasks.append(said["task"])
        outcome |= {"nodes": runs[-1].nodes, "restarts": len(runs) - 1}
        if runs[-1].state == "COMPLETED" and set(tasks) == {each.split()[0] for each in trial.programs}:
            return outcome | {"status": "ran"}
        cause = next((line for line in reversed(log) if not line.startswith(("srun:", "slurmstepd:"))), "no output")
        problem = f"job {job} ended as {runs[-1].state}: {cause[:300]} (as {self.user}, see `yard logs {job}`)"
        return outcome | {"status": "failed", "problem": problem}

    def together(self, wanted: Sequence[Trial]) -> list[Outcome]:
        outcomes = [self._submit(trial) for trial in wanted]
        while self._queued(outcomes):
            time.sleep(1)
        return [self._finish(*each) for each in zip(wanted, outcomes, strict=True)]

    def storage(self, nodes: trials.Nodes) -> list[Outcome]:
        """One node at a time, since they share the server."""
        self._run("dd", "if=/dev/urandom", f"of={self.folder}/{trials.DATA}", "bs=1M", f"count={_DATA_MIB}")
        return [each for trial in trials.storage(nodes) for each in self.together([trial])]

    def preempt(self, scavenger: Trial, rival: Trial) -> Outcome:
        outcome = self._submit(scavenger)
        while self._queued([outcome]) and "epoch 1 is saved" not in self._log(outcome["job"]):
            time.sleep(1)
        if self._queued([outcome]) and (other := self.together([rival])[0])["status"] != "ran":
            attempt("scancel", outcome["job"])
            return other
        while self._queued([outcome]):
            time.sleep(1)
        return self._finish(scavenger, outcome)


def stage(name: str, runner: Runner, names: Sequence[str]) -> dict[str, Any]:
    catalog = slurm.catalog()
    nodes, failures, remarks = usable(catalog, names)
    try:
        if name == "devices":
            jobs = runner.together(list(trials.devices(nodes)))
        elif name == "storage":
            jobs = runner.storage(nodes)
        elif name == "parallel":
            jobs = runner.together(list(trials.parallel(catalog, nodes)))
        else:
            pair = trials.preemption(catalog, nodes)
            jobs = [runner.preempt(*pair)] if pair else []
    finally:
        cancel([runner.user])
    remarks += [] if jobs else [f"These nodes have nothing on which to try the task {name}."]
    return {"jobs": jobs, "failures": failures, "remarks": remarks}
