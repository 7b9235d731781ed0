"""A new munge key, under jobs."""

import pytest
from support import docker, eventually
from workload import Workload

KEY = "cat /etc/munge/munge.key"


def test_a_new_key_loses_no_job_and_is_never_shown(lab):
    old, work = lab.out(KEY), Workload(lab, "dgx", "ws5")
    # Short jobs start and end all the while.
    stream = lab.sbatch("ben", "sleep 2", "--array=1-12%2", "--no-requeue", "--mem=100M", "--output=/dev/null")

    done = lab.gpuyard("rotate-key", "-vvv", "--diff")

    (new,) = {lab.out(KEY, host) for host in lab.hosts}
    assert new != old
    assert new not in done.stdout + done.stderr
    assert "ws5: proven by jobs" in done.stdout
    assert lab.run(["grep", "--recursive", old, "/etc/munge"], "ws5", status=None).rc == 1
    work.check()
    work.finish()
    eventually(lambda: not lab.out("squeue --noheader --user=ben"), 90)
    assert lab.out(f"sacct -nPX -o State -j {stream}").split() == ["COMPLETED"] * 12


@pytest.mark.slow
def test_a_machine_that_was_off_gets_the_key_from_the_next_apply(lab):
    assert "Leave --limit out" in lab.gpuyard("rotate-key", "--limit", "ws1,dgx", status=2).stderr
    docker("stop", "ws5")
    try:
        assert "ws5: leave it out of the cluster" in lab.gpuyard("rotate-key").stdout
    finally:
        docker("start", "ws5")
        eventually(lambda: lab.host("ws5").run("systemctl is-active slurmd").rc == 0)
        stale = lab.out(KEY, "ws5")
        lab.gpuyard("apply")
    assert stale != lab.out(KEY) == lab.out(KEY, "ws5")
    assert lab.out("srun --immediate=30 -w ws5 hostname", user="ana") == "ws5"
