"""Jobs that run and wait all through a change, and that would show any harm done to them."""

import time

from support import eventually


class Workload:
    """On each node, one job that holds a GPU and one that waits for it. None may be requeued."""

    def __init__(self, lab, *nodes):
        self.lab, self.gate = lab, f"/home/ana/gate-{time.time_ns()}"
        self.running = [self._submit(node, "--gpus=1") for node in nodes]
        for job in self.running:
            lab.wait_for(job, "RUNNING")
        pairs = zip(nodes, self.running, strict=True)
        self.queued = [self._submit(node, "--gpus=1", f"--dependency=afterok:{job}") for node, job in pairs]

    def _submit(self, node, *options):
        # The step at the end needs the controller, a credential and the node's slurmd as they are by then.
        script = f"echo started; until [ -e {self.gate} ]; do sleep 0.5; done; srun echo ended"
        common = [f"--nodelist={node}", "--no-requeue", "--mem=200M", f"--output={self.gate}.%j"]
        return self.lab.sbatch("ana", script, *common, *options)

    def check(self):
        assert [self.lab.job(job) for job in self.running] == ["RUNNING"] * len(self.running)
        assert [self.lab.job(job) for job in self.queued] == ["PENDING"] * len(self.queued)

    def release(self):
        self.lab.run(["touch", self.gate], user="ana")

    def finish(self):
        """Every job ran once, to its end, and the history says so."""
        self.release()
        jobs = [*self.running, *self.queued]
        history = ["sacct", "--noheader", "--parsable2", "--allocations", "--format=State", f"--jobs={','.join(jobs)}"]
        eventually(lambda: not {"RUNNING", "PENDING"} & set(self.lab.out(history).split()), 150)
        outputs = self.lab.out(["cat", *(f"{self.gate}.{job}" for job in jobs)])
        assert self.lab.out(history).split() == ["COMPLETED"] * len(jobs), outputs
        assert outputs.split() == ["started", "ended"] * len(jobs)
        self.lab.run(f"rm {self.gate}*")
