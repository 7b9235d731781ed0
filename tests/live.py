"""For changing a cluster that is in use: other people's jobs, a spare machine, and an admin's laptop that dies."""

import os
import signal
import subprocess
import uuid
from contextlib import contextmanager, suppress
from pathlib import Path

from support import BIN, eventually, gpuyard


def completed_at_first_try(lab, jobs):
    """Wait for the jobs to end. One that was requeued has a further record in the history."""

    def states():
        return lab.out(f"sacct -nXP --duplicates -o state -j {','.join(jobs)}").split()

    def queued():
        return [row for row in lab.out("squeue -h -o '%A %T %r %N'").splitlines() if row.split()[0] in jobs]

    with suppress(AssertionError):  # the next line names them
        eventually(lambda: not queued(), 120)
    assert queued() == []
    eventually(lambda: len(now := states()) >= len(jobs) and not {"RUNNING", "PENDING"} & set(now))
    assert states() == ["COMPLETED"] * len(jobs)


class Traffic:
    """Jobs that run until they are let go, and must then complete at their first try."""

    def __init__(self, lab):
        self.lab, self.jobs, self.flag = lab, [], f"/home/ana/go-{uuid.uuid4().hex}"

    def queue(self, *options):
        self.jobs.append(self.lab.sbatch("ana", f"until [ -e {self.flag} ]; do sleep 1; done", *options))
        return self.jobs[-1]

    def start(self, *options):
        self.lab.wait_for(self.queue(*options), "RUNNING")
        return self.jobs[-1]

    def finish(self):
        self.lab.run(["touch", self.flag], user="ana")
        completed_at_first_try(self.lab, self.jobs)


@contextmanager
def busy_ws5(lab):
    """Two jobs run on it throughout, and one waits for it."""
    traffic = Traffic(lab)
    for submit in (traffic.start, traffic.start, traffic.queue):
        submit("--gres=gpu:titan_v:1", "--nodelist=ws5")
    yield
    assert [lab.job(job) for job in traffic.jobs] == ["RUNNING", "RUNNING", "PENDING"]
    traffic.finish()


def started_after_the_proof(lab, job, node):
    """Whether a job started only when the node's last verification job had ended."""
    times = "SLURM_TIME_FORMAT=%s sacct -nXP --allusers --starttime=now-1hours"
    eventually(lambda: lab.out(f"{times} -j {job} -o start").isdigit())
    proofs = lab.out(f"{times} --name=gpuyard-verify --nodelist={node} -o end").split()
    return int(lab.out(f"{times} -j {job} -o start")) >= max(map(int, proofs))


@contextmanager
def spare_machine(name):
    """A bare machine with a Titan Xp and a Titan V, which the site does not know. Yields its address."""
    address = gpuyard("lab", "spare", name).stdout.strip()
    try:
        yield address
    finally:
        gpuyard("lab", "down", name)


def inside(name, script):
    """Output of root's shell on a machine, whether or not the site knows it."""
    command = ["docker", "exec", f"gpuyard-lab-{name}", "timeout", "30", "sh", "-c", script]
    done = subprocess.run(command, capture_output=True, text=True)
    assert done.returncode in (0, 1), done.stderr  # 1 is grep finding nothing
    return done.stdout.strip()


@contextmanager
def running(lab, *arguments, **env):
    """`gpuyard ARGUMENTS`, which is killed, with Ansible's workers and its ssh, when the block ends."""
    process = subprocess.Popen(
        [BIN / "gpuyard", *arguments, "--site", lab.folder],
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
        env=os.environ | {"PYTHONUNBUFFERED": "1", **env},
    )
    try:
        yield process
    finally:
        if process.poll() is None:
            _kill(process.pid)
        process.wait()


def _kill(pid):
    with suppress(ProcessLookupError, FileNotFoundError):
        os.kill(pid, signal.SIGSTOP)
        listings = [each.read_text() for each in Path(f"/proc/{pid}/task").glob("*/children")]
        for child in " ".join(listings).split():
            _kill(int(child))
        os.kill(pid, signal.SIGKILL)


def killed_after(lab, changes, *arguments):
    """Run a command until so many of its tasks have changed something. Returns the last, or None if it finished."""
    task, seen, output = None, [], ""
    with running(lab, *arguments) as process:
        for line in process.stdout:
            output += line
            if line.startswith("TASK ["):
                task = line[6:].partition("] *")[0]
            elif line.startswith("changed:") and task not in seen:
                seen.append(task)
                if len(seen) == changes:
                    return task
        assert process.wait() == 0, output
    return None
