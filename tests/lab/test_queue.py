"""Asking by need, and the tiers, under the default policy."""

import json

import pytest
from support import eventually

FOREVER = "exec sleep 600"  # Slurm takes three seconds longer to clear away a shell and its child


def need(lab, user, size, *options):
    return lab.sbatch(user, FOREVER, "--gpus=1", f"--extra=gpu-mem={size}", *options)


def fill(lab, user, kind, count, *options):
    jobs = [lab.sbatch(user, FOREVER, f"--gres=gpu:{kind}:1", *options) for _ in range(count)]
    for job in jobs:
        lab.wait_for(job, "RUNNING")
    return jobs


def test_each_need_gets_the_cheapest_device_that_fits_and_its_share_of_the_node(lab):
    jobs = {size: need(lab, "ana", size) for size in ("4G", "11G", "18G", "30G")}
    jobs["plain"] = lab.sbatch("ben", FOREVER, "--gpus=1")
    assert {size: lab.device_of(job) for size, job in jobs.items()} == {
        "4G": "a100_1g.5gb",
        "11G": "titan_xp",
        "18G": "a100_3g.20gb",
        "30G": "a100",
        "plain": "titan_xp",
    }
    assert [lab.job(jobs[size], "NumCPUs") for size in ("4G", "11G", "30G")] == ["4", "4", "32"]
    assert "billing=48" in lab.job(jobs["30G"], "tres-alloc")

    devices = json.loads(lab.out("yard status --json", user="ben"))["devices"]
    held = {each["job"]: (row["type"], each["user"], each["until"]) for row in devices for each in row["holders"]}
    assert len(devices) == 16
    assert held[jobs["30G"]] == ("a100", "ana", lab.job(jobs["30G"], "EndTime"))
    assert len(held) == 5


@pytest.mark.parametrize(
    ("options", "reason"),
    [
        ("--gpus=1 --extra=gpu-mem=90G", "No GPU has 90G of memory. The cluster has: 2 x a100_1g.5gb (4.7G)"),
        ("--gres=gpu:a100_3g.20gb:2", "cannot have slices"),
        ("--gpus=1 --qos=interactive --time=3:00:00", "QOSMaxWallDurationPerJobLimit"),
    ],
)
def test_what_can_never_run_is_refused_at_submission(lab, options, reason):
    assert reason in lab.run(f"sbatch {options} --wrap=true", user="ana", status=1).stderr


def test_a_waiting_job_takes_whichever_suitable_device_has_room(lab):
    fill(lab, "ana", "a100_1g.5gb", 2)
    assert lab.device_of(need(lab, "ben", "4G")) == "a100_2g.10gb"
    lab.run("srun --gpus=1 --extra=gpu-mem=4G -w dgx printenv CUDA_VISIBLE_DEVICES", user="ben")

    fill(lab, "ana", "a100_3g.20gb", 3)
    lab.wait_for(lab.sbatch("ana", FOREVER, "--gres=gpu:a100:6"), "RUNNING")
    fill(lab, "ana", "titan_xp", 2)
    titans = fill(lab, "ana", "titan_v", 2)
    late = need(lab, "ben", "4G")
    assert "None of those that it can use are free" in lab.out(["yard", "why", late], user="ben")
    assert lab.run(f"scontrol update job {late} TresPerJob=gres/gpu:2", user="ben", status=None).rc
    lab.run(["scancel", titans[0]])
    assert lab.device_of(late) == "titan_v"


def test_a_job_waiting_for_one_type_does_not_idle_the_others_on_its_node(lab):
    fill(lab, "ana", "a100_2g.10gb", 1, "--time=10")
    lab.sbatch("ana", FOREVER, "--gres=gpu:a100_2g.10gb:1", "--qos=interactive", "--time=10")
    assert lab.device_of(lab.sbatch("ben", FOREVER, "--gres=gpu:a100:1")) == "a100"


def test_a_throttled_array_spreads_over_the_free_devices(lab):
    need(lab, "ana", "4G", "--array=1-6%4", "--output=/dev/null")
    eventually(lambda: len(lab.out("squeue --noheader --states=RUNNING").splitlines()) == 4)


@pytest.mark.slow
def test_a_scavenger_is_warned_requeued_and_finishes(lab):
    script = "if [ -e saved ]; then rm saved; echo resumed; exit; fi; trap 'touch saved; echo warned; exit' TERM"
    options = ("--gres=gpu:a100_2g.10gb:1", "--qos=scavenger", "--output=scavenger.out")
    job = lab.sbatch("ana", f"{script}; echo started; sleep 600 & wait", *options)
    eventually(lambda: "started" in lab.run("cat scavenger.out", user="ana", status=None).stdout)
    lab.run("srun --gres=gpu:a100_2g.10gb:1 true", user="ben")
    lab.hurry(job)
    lab.wait_for(job, "COMPLETED", 120)
    words = lab.out("cat scavenger.out; rm scavenger.out", user="ana").split()
    assert [each for each in words if each in ("started", "warned", "resumed")] == ["started", "warned", "resumed"]


def test_one_jobs_end_leaves_the_same_users_other_job_alone(lab):
    first, second = fill(lab, "ana", "titan_v", 2)
    lab.run(["scancel", first])
    lab.wait_for(first, "CANCELLED")
    assert lab.job(second) == "RUNNING"
    assert lab.out("pgrep -cu ana sleep", "ws5") == "1"
    eventually(lambda: "cancelled by root" in lab.out(["yard", "why", first], user="ana"))
