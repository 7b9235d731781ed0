"""Machines join and leave while jobs run. CI has the plain case, in Molecule's scenario `onboard`."""

from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager

import pytest
from live import Traffic, busy_ws5, inside, killed_after, spare_machine, started_after_the_proof
from long_job import long_training
from support import docker, eventually, gpuyard


@contextmanager
def ws7(lab):
    inventory = lab.inventory.read_text()
    lab.inventory.write_text(f"# The admin's own words.\n{inventory}")
    try:
        with spare_machine("ws7") as address:
            try:
                yield address
            finally:
                if "ws7" in lab.inventory.read_text():
                    lab.cancel_all()
                    lab.gpuyard("node", "remove", "ws7")
    finally:
        lab.inventory.write_text(inventory)


@pytest.mark.slow
def test_a_machine_with_two_kinds_of_card_joins_works_and_leaves(lab):
    with ws7(lab) as address, busy_ws5(lab):
        before = lab.inventory.read_text()
        eager = lab.sbatch("ben", "hostname >ws7.txt", "--gres=gpu:titan_v:1")
        docker("stop", "dgx")
        try:
            done = lab.gpuyard("node", "add", "ws7", address)
        finally:
            docker("start", "dgx")
        assert done.stdout.index("The plan:") < done.stdout.index("changed:")
        assert "ws7: proven by jobs: 1 x titan_xp, 1 x titan_v" in done.stdout
        assert lab.inventory.read_text().replace(f"    ws7: {{ansible_host: {address}}}\n", "") == before
        lab.wait_for(eager, "COMPLETED")
        assert started_after_the_proof(lab, eager, "ws7")
        assert "dgx: its slurm.conf is not the controller's" in lab.gpuyard("doctor", status=1).stdout

        on_it = Traffic(lab)
        for kind in ("titan_xp", "titan_v"):
            on_it.start(f"--gres=gpu:{kind}:1", "--nodelist=ws7")
        on_it.start("--nodes=1", "--nodelist=ws1,ws7", "--gres=gpu:titan_xp:1")  # ws7's is taken, so it runs on ws1
        pinned = lab.sbatch("ben", "true", "--gres=gpu:titan_xp:1", "--nodelist=ws7")
        key = lab.out("cat /etc/munge/munge.key")
        with ThreadPoolExecutor() as pool:
            leaving = pool.submit(lab.gpuyard, "node", "remove", "ws7")
            try:
                eventually(lambda: "retiring" in lab.out("sinfo -h -n ws7 -o %E") or leaving.done(), 120)
                assert "has been changing the cluster" in lab.gpuyard("apply", status=2).stderr
                assert [lab.job(job) for job in on_it.jobs] == ["RUNNING"] * 3
            finally:
                on_it.finish()
            assert f"{on_it.jobs[2]} (ana)" in leaving.result().stdout
            assert f"{pinned} (ben) ask for ws7 by name" in leaving.result().stdout

        assert lab.inventory.read_text() == before
        assert not (lab.folder / "hardware/ws7.yml").exists()
        assert "ws7" not in lab.out("sinfo -N; scontrol show reservations; cat /etc/slurm/slurm.conf", "dgx")
        assert inside("ws7", f"find /etc /var/lib /root /tmp -xdev -type f -size -9k -exec grep -l {key} {{}} +") == ""
        assert (
            inside("ws7", "systemctl list-units --plain --no-legend --state=active 'gpuyard*' 'slurm*' 'munge*'") == ""
        )
        assert inside("ws7", "cat ~ben/ws7.txt") == "ws7"
        assert lab.out(f"sacct -nXP -j {eager} -o nodelist,state") == "ws7|COMPLETED"
        lab.run(["scontrol", "release", pinned], user="ben")
        lab.wait_for(pinned, "COMPLETED")


@pytest.mark.parametrize(
    ("words", "message"),
    [
        (("add", "ws5", "ws5.invalid"), "ws5: the site already has it"),
        (("remove", "ws1"), "ws1: it is the controller"),
    ],
)
def test_a_request_that_makes_no_sense_is_refused(lab, words, message):
    before = lab.inventory.read_text()
    assert message in lab.gpuyard("node", *words, status=2).stderr
    assert lab.inventory.read_text() == before


@pytest.mark.parametrize(
    ("words", "message"),
    [
        (("spare", "ws2"), "one of the lab's own machines"),
        (("spare", "Not A Name"), "is no host name"),
        (("down", "ws1"), "every lab has dgx, ws1, ws5"),
        (("down", "ws9"), "The lab has no machine ws9"),
    ],
)
def test_the_lab_refuses_a_machine_that_it_cannot_start_or_remove(words, message):
    assert message in gpuyard("lab", *words, status=2).stderr


@pytest.mark.slow
def test_onboarding_that_is_killed_after_each_step_converges(lab, box):
    with ws7(lab) as address, busy_ws5(lab), long_training(lab):
        eager = lab.sbatch("ben", "true", "--gres=gpu:titan_v:1")
        steps = []
        while step := killed_after(lab, 1, "node", "add", "ws7", address):
            print("killed after:", step)
            steps.append(step)
            assert len(steps) < 60, steps
        assert len(steps) > 15, steps
        lab.wait_for(eager, "COMPLETED")
        assert started_after_the_proof(lab, eager, "ws7")
        assert "would change nothing" in lab.gpuyard("plan").stdout
        lab.gpuyard("verify", "--limit", "ws7")
        docker("stop", "ws7")  # a machine that is dead can be retired too
        assert "ws7: it is off, and keeps the munge key" in lab.gpuyard("node", "remove", "ws7").stderr
