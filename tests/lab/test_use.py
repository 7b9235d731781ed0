"""Use of a GPU by hand, and what jobs use of the memory that they ask for."""

import json
import re
import time
from contextlib import contextmanager
from datetime import datetime

import pytest
from support import eventually

USE = "/usr/local/sbin/gpusim use"
PRINT_UUID = f"{USE} --seconds 0"


def status(lab):
    return json.loads(lab.out("yard status --json", user="ana"))


def by_hand(lab):
    return [(each["type"], each["state"], each["by_hand"]) for each in status(lab)["devices"] if each["by_hand"]]


def placeholders(lab):
    return lab.out("squeue --all --noheader --qos=gpuyard-by-hand --format=%A").split()


def given(lab, *options):
    """The UUID of the device that a job of ana's gets."""
    return lab.out(f"srun --quiet --time=5 {' '.join(options)} {PRINT_UUID}", user="ana")


@contextmanager
def used_by_ben(lab, node, uuid):
    lab.run(f"systemd-run --collect --unit=by-hand --uid=ben -E CUDA_VISIBLE_DEVICES={uuid} {USE}", node)
    try:
        yield eventually(lambda: by_hand(lab))
    finally:
        lab.run("systemctl stop by-hand", node)
        eventually(lambda: not by_hand(lab) and not placeholders(lab), 90)


def why(lab, job):
    eventually(lambda: not lab.out(["squeue", "--noheader", f"--jobs={job}"]))
    return json.loads(lab.out(["yard", "why", "--json", job], user="ana"))


def report(lab, since):
    when = datetime.fromtimestamp(int(since)).isoformat()
    return json.loads(lab.gpuyard("report", "--json", "--since", when).stdout)


@pytest.mark.slow
def test_jobs_keep_off_a_card_that_is_used_by_hand_and_the_use_is_shown(lab):
    began, first = time.time(), given(lab, "--gres=gpu:a100:1")
    with used_by_ben(lab, "dgx", first) as shown:
        assert shown == [("a100", "used by hand", ["ben"])]
        others = sum(each["type"] == "a100" and each["state"] == "free" for each in status(lab)["devices"])
        assert given(lab, "--gres=gpu:a100:1") != first
        assert first not in given(lab, f"--gres=gpu:a100:{others}")
        assert first in given(lab, f"--gres=gpu:a100:{others + 1}", "--qos=scavenger")
        eventually(lambda: placeholders(lab))
        assert given(lab, "--gres=gpu:a100:1") != first
    usage = report(lab, began)
    users = {row["user"]: row for row in usage["user"]}
    assert 5 < users["ben"]["outside_hours"] * 3600 < time.time() - began
    assert (users["ben"]["gpu_hours"], users["ana"]["outside_hours"], "root" in users) == (0, 0, False)


def test_a_job_that_asks_by_need_gets_another_type_than_the_slice_used_by_hand(lab):
    cheapest = given(lab, "--gpus=1", "--extra=gpu-mem=8G")
    with used_by_ben(lab, "dgx", cheapest) as shown:
        assert shown == [("a100_2g.10gb", "used by hand", ["ben"])]
        assert given(lab, "--gpus=1", "--extra=gpu-mem=8G") != cheapest


@pytest.mark.slow
def test_a_placeholder_gives_way_to_a_drain_and_to_verification_and_survives_a_restart(lab):
    with used_by_ben(lab, "ws5", 1):
        (placeholder,) = placeholders(lab)
        lab.run("systemctl stop slurmd; systemctl restart gpuyard-agent; sleep 5; systemctl start slurmd", "ws5")
        assert placeholders(lab) == [placeholder]
        lab.run("scontrol update NodeName=ws5 State=DRAIN Reason=fans")
        try:
            eventually(lambda: not placeholders(lab), 15)
        finally:
            lab.run("scontrol update NodeName=ws5 State=RESUME")
        eventually(lambda: placeholders(lab))
        lab.gpuyard("verify", "--limit", "ws5")
        both = lab.sbatch("ana", "sleep 600", "--gres=gpu:titan_v:2")
        lab.wait_for(both, "RUNNING")
        eventually(lambda: by_hand(lab) == [("titan_v", "busy", ["ben"])], 15)
        lab.run(["scancel", both])
        eventually(lambda: placeholders(lab), 45)


def test_a_finished_job_is_told_what_it_used_and_what_to_ask_for(lab):
    began, use = time.time(), f"{USE} --seconds 6 --memory"
    large = lab.sbatch("ana", f"{use} 1000 & {use} 1048; wait", "--gpus=1", "--extra=gpu-mem=30G", "--time=4:00:00")
    array = lab.sbatch("ana", f"{use} $((SLURM_ARRAY_TASK_ID * 700))", "--gres=gpu:a100_1g.5gb:1", "--array=1-2")
    found = why(lab, large)
    assert re.search(r"asked for 30G of GPU memory, got a100 \([\d.]+G\), and used 2G", found["why"])
    assert "--gpu-mem 3G: it would fit on a100_1g.5gb" in found["help"]
    assert "--time 00:10:00" in found["help"]
    peaks = [why(lab, job)["use"]["peak_gpu_memory_mib"] for job in (array, f"{array}_1", f"{array}_2")]
    assert peaks == [1400, 700, 1400]
    row = report(lab, began)["oversized"][0]
    assert (row["last_job"], row["peak_gpu_memory_mib"], row["next_gpu_mem"]) == (large, 2048, "3G")
