"""A controller that is off: without a backup controller, and with one. /home stands in for a file server's share."""

import time
from contextlib import contextmanager

import pytest
from live import completed_at_first_try, inside
from support import docker, eventually
from workload import Workload

from gpuyard.lab import life

pytestmark = pytest.mark.slow
SHARED, LOCAL = "/home/.slurm-state", "/var/lib/slurm/slurmctld"
TIMEOUT = 16  # about half of the default, since these tests wait for it again and again


def site_with(lab, folder=SHARED, backup="ws5"):
    settings = lab.variables["slurm_settings"] | {"StateSaveLocation": folder, "SlurmctldTimeout": TIMEOUT}
    return {"slurm_backup_controller": backup, "slurm_settings": settings}


def in_control(lab):
    """The place in slurm.conf of the controller that wrote the last heartbeat."""
    return inside("dgx", f"od -An -j15 -tu1 {SHARED}/heartbeat")


def submit(lab, *options):
    """From dgx, as ben, for any type of GPU."""
    words = ["sbatch", "--parsable", "--gpus=1", "--mem=100M", "--no-requeue", "--output=/dev/null", "--exclude=ws1"]
    return lab.out([*words, *options], "dgx", "ben")


def shown(lab, job, field):
    return lab.out(f"squeue --noheader --states=all --jobs={job} --Format={field}:", "dgx")


def yard_gives_up(lab, command, host="dgx"):
    """Its words. `timeout` would end with 124."""
    return lab.run(f"timeout 8 yard {command}", host, "ana", status=1).stderr


def back(lab):
    """ws1 is on, and in control."""
    life.create(full=False)
    eventually(lambda: "(primary) at ws1 is UP" in inside("dgx", "scontrol ping"), 120)


@contextmanager
def paused(name):
    docker("pause", name)
    try:
        yield
    finally:
        docker("unpause", name)


def test_yard_says_that_no_controller_answers_and_outlasts_a_restart(lab, box):
    runs = lab.out("yard ps -a", "dgx", "ana")
    with paused("ws1"):
        assert "Slurm's controller (ws1) does not answer" in yard_gives_up(lab, "status")
    lab.run("systemctl stop slurmctld")
    try:
        for command in ("ps", "run -d box true", "run box true"):
            assert "Slurm's controller (ws1) does not answer" in yard_gives_up(lab, command)
        assert "titan_v" in lab.out("(sleep 1.5; systemctl start slurmctld) & su - ana -c 'yard status'")
    finally:
        lab.run("systemctl start slurmctld")
    assert lab.out("yard ps -a", "dgx", "ana").count("\n") <= runs.count("\n")


@pytest.fixture(scope="module")
def pair(lab):
    """ws5 stands by. It is switched on and off under jobs, which must notice neither."""
    variables, work = site_with(lab), Workload(lab, "dgx")
    try:
        done = lab.gpuyard("apply", **variables)
        assert f"move its queue from {LOCAL} to {SHARED}" in done.stdout
        work.check()
        work.finish()
        assert not lab.out(f"ls {LOCAL}")
        yield variables
        work = Workload(lab, "dgx")
    finally:
        back(lab)
        done = lab.gpuyard("apply")
    assert "ws5: stop being the backup controller" in done.stdout
    work.check()
    work.finish()
    lab.run(f"rmdir {SHARED}")
    assert not inside("ws5", "pgrep -x slurmctld; pgrep -f '[b]ackup-steward'; find /etc -name job_submit.lua")
    assert not inside("ws5", "find /etc/systemd -name '*steward*' -o -name slurmctld.service")


def test_a_folder_on_the_controllers_own_disk_is_refused(lab):
    before = lab.out("cat /etc/slurm/slurm.conf")
    said = lab.gpuyard("apply", status=2, **site_with(lab, "/var/lib/gpuyard/state")).stderr
    assert "ws5: its /var/lib/gpuyard/state is not the one that ws1 has" in said
    assert lab.out("cat /etc/slurm/slurm.conf") == before
    lab.run("test ! -e /var/lib/gpuyard/state")


def test_a_pair_needs_no_change_and_keeps_its_backup(lab, pair):
    assert "would change nothing" in lab.gpuyard("plan", **pair).stdout
    assert "ws5: it is the backup controller" in lab.gpuyard("node", "remove", "ws5", "--yes", status=2, **pair).stderr


def test_jobs_are_submitted_typed_and_started_while_the_first_is_off_and_none_is_lost(lab, pair):
    work = Workload(lab, "dgx", "ws5")
    time.sleep(6)  # Slurm saves its queue within five seconds of a change
    docker("kill", "ws1")
    try:
        assert "its backup (ws5) has not taken over" in yard_gives_up(lab, "status")
        eventually(lambda: in_control(lab) == "1", 120)
        eventually(lambda: inside("ws5", "ls /run/gpuyard/backup-controller.conf 2>/dev/null || true"))
        started = submit(lab, "--wrap=until rm ~/go; do sleep 0.5; done")
        waiting = submit(lab, f"--dependency=afterok:{started}", "--wrap=true")
        ended = submit(lab, "--wrap=true")
        eventually(lambda: shown(lab, started, "State") == "RUNNING")
        assert "gres/gpu:" in shown(lab, started, "tres-alloc")
        assert started in lab.out("yard status", "dgx", "ben").split()
        eventually(lambda: shown(lab, ended, "State") == "COMPLETED")
        assert f"job {ended}: " in inside("ws5", "journalctl -u gpuyard-steward")  # its first type was taken
        said = lab.gpuyard("doctor", status=1, **pair)
        assert "ws5: it has taken over from ws1" in said.stdout + said.stderr
    finally:
        back(lab)
    assert in_control(lab) == "0"
    work.check()
    assert [lab.job(started), lab.job(waiting)] == ["RUNNING", "PENDING"]
    lab.run("touch ~/go", user="ben")
    completed_at_first_try(lab, [started, waiting, ended])
    work.finish()


def test_a_first_controller_that_wakes_from_sleep_does_not_bring_its_old_queue_back(lab, pair):
    inside("ws1", "ip link set eth0 down")
    try:
        with paused("ws1"):
            eventually(lambda: in_control(lab) == "1", 120)
            job = submit(lab, "--hold", "--wrap=true")
    finally:
        time.sleep(2)  # a real machine's network also comes back a little after its programs
        inside("ws1", "ip link set eth0 up")
        back(lab)
    assert lab.job(job) == "PENDING"
    assert "No contact with the state folder" in lab.out("journalctl -u gpuyard-steward")
    lab.run(["scontrol", "release", job])
    completed_at_first_try(lab, [job])


def test_a_lost_first_controller_is_restored_under_the_queue_that_the_backup_has_kept(lab, pair, tmp_path):
    old = lab.sbatch("ben", "true", "--gpus=1", "--output=/dev/null")
    completed_at_first_try(lab, [old])
    lab.gpuyard("backup", "--to", tmp_path, **pair)
    work = Workload(lab, "dgx")  # which the backup file does not know
    time.sleep(6)
    docker("rm", "--force", "--volumes", "ws1")
    life.create(full=False)  # ws1 again, bare
    done = lab.gpuyard("restore", max(tmp_path.glob("gpuyard-lab-*.tar")), **pair)
    assert "keep the queue, which ws5 has carried on" in done.stdout
    assert in_control(lab) == "0"
    assert lab.out(f"sacct -nXP -o state -j {old}") == "COMPLETED"
    work.check()
    work.release()
    for job in (*work.running, *work.queued):  # sacct lost them with the database
        lab.wait_for(job, "COMPLETED", 150)
        assert lab.out(f"cat {work.gate}.{job}").split() == ["started", "ended"]
