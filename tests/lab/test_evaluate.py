"""`gpuyard evaluate` with Debian's real PyTorch, on the CPU."""

import json
from collections import Counter
from pathlib import Path

import pytest
from support import eventually

from gpuyard.core.evaluation import serving
from gpuyard.lab import pytorch
from gpuyard.lab import serving as server_image

pytestmark = pytest.mark.slow  # the image alone takes minutes
BOUND_MS = 5000  # so that no verdict depends on this machine's speed


@pytest.fixture(scope="module")
def evaluate(lab):
    pytorch.provide()
    server_image.provide()
    return lambda *words, **more: json.loads(lab.gpuyard("evaluate", "--json", *words, **more).stdout)


def test_a_broken_node_is_named_and_the_sound_one_trains(lab, evaluate):
    evaluate("--only=storage", "--limit=ws1")  # the image is made by a job, which could land on the broken node
    lab.run("chmod -x /usr/bin/crun", "ws5")
    try:
        result = evaluate("--only=devices", "--limit=ws1,ws5", status=1)
    finally:
        lab.run("chmod +x /usr/bin/crun", "ws5")
    assert {each.split()[0] for each in result["failures"]} == {"ws5"}
    sound = [job for job in result["jobs"] if job["status"] == "ran"]
    assert sorted(job["place"] for job in sound) == ["ws1, GPU 0 (titan_xp)", "ws1, GPU 1 (titan_xp)"]
    assert all(job["figures"]["train.accuracy"] >= 0.95 for job in sound)
    assert "ws5 (titan_v): job" in Path(result["page"]).read_text()


def test_on_a_real_site_the_cpu_is_a_failure_and_so_is_a_drained_node(lab, evaluate):
    lab.run("scontrol update NodeName=ws1 State=DRAIN Reason=fan")
    try:
        result = evaluate("--only=devices", "--limit=ws1,ws5", status=1, evaluate_allow_cpu=False)
    finally:
        lab.run("scontrol update NodeName=ws1 State=RESUME")
    drained, *others = result["failures"]
    assert drained.startswith("ws1: it takes no jobs (fan)")
    assert [each.startswith("ws5, GPU") and "used the CPU" in each for each in others] == [True, True]


def left_behind(lab):
    """The names of ana's services, models, runs and jobs that the task made, and its files."""
    lists = [json.loads(lab.out(f"yard {each} --json", user="ana")) for each in ("services", "model ls", "ps --all")]
    found = [each for listed in lists for each in listed if each["name"] == serving.NAME and each.get("image") != ""]
    files = lab.out(f"find ~/.local/share/gpuyard -name {serving.NAME} -o -path '*/evaluation/*'", user="ana")
    return [*found, *files.split(), *lab.out("squeue --all --noheader --format=%j").split()]


def test_a_service_that_cannot_start_is_named_and_removed(lab, evaluate):
    evaluate("--only=storage", "--limit=ws1")  # makes the image
    lab.run("chmod -x /usr/bin/crun", "ws5")
    try:
        result = evaluate("--only=serving", "--limit=ws1,ws5", status=1, evaluate_latency_ms=BOUND_MS)
    finally:
        lab.run("chmod +x /usr/bin/crun", "ws5")
    assert any(each.startswith("ws5 (titan_v): its service is failed") for each in result["failures"])
    assert not left_behind(lab)


def test_a_service_whose_device_stays_taken_is_given_up(lab, evaluate):
    holder = lab.sbatch("ben", "sleep 600", "--gres=gpu:titan_v:2", "--nodelist=ws5", "--cpus-per-task=1", "--mem=100")
    lab.wait_for(holder, "RUNNING")
    result = evaluate("--only=serving", "--limit=ws5", status=1, evaluate_wait=10)
    assert result["remarks"] == ["ws5 (titan_v): a service waited 10 s, and was given up."]
    lab.run(["scancel", holder])
    eventually(lambda: not left_behind(lab))


def test_without_the_portal_serving_is_left_out_and_the_rest_goes_on(evaluate):
    result = evaluate("--only=serving", "--only=storage", "--limit=ws5", portal_enabled=False)
    assert result["remarks"] == [serving.NO_PORTAL]
    assert [job["stage"] for job in result["jobs"]] == ["storage"]


@pytest.fixture(scope="module")
def result(evaluate):
    return evaluate(evaluate_latency_ms=BOUND_MS)


def test_a_whole_evaluation_passes(lab, result):
    assert json.loads(Path(result["page"]).with_suffix(".json").read_text())["jobs"] == result["jobs"]
    assert {(job["status"], job["ran_on"]) for job in result["jobs"]} == {("ran", "cpu")}
    offered = Counter(each["type"] for each in json.loads(lab.out("yard status --json"))["devices"])
    assert Counter(job["type"] for job in result["jobs"] if job["stage"] == "devices") == offered
    assert {job["type"] for job in result["jobs"] if job["stage"] == "serving"} == set(offered)
    across = [job["figures"] for job in result["jobs"] if job["node_count"] == 2]
    assert across
    assert all(each["data_parallel.weight_difference"] < 1e-9 for each in across)
    assert all(each["data_parallel.final_accuracy"] > 0.8 for each in across), "equal, because neither has learnt"
    (preempted,) = (job for job in result["jobs"] if job["stage"] == "preemption")
    assert (preempted["restarts"], preempted["figures"]["train.resumed_from"]) == (1, 1)
    assert [each["jobs"] for each in result["workload"].values()] == [30, 30]
    assert not lab.out("squeue --all --noheader")


def test_loadgen_finds_a_served_model_valid(lab, result):
    served = [job for job in result["jobs"] if job["stage"] == "serving"]
    assert {"ws1 (titan_xp)", "ws5 (titan_v)"} < {job["place"] for job in served}
    for job in served:
        offline, server = job["loadgen"]["offline"], job["loadgen"]["server"][-1]
        assert job["load_node"] in set(lab.compute) - {job["nodes"]}
        assert offline["verdict"] == server["verdict"] == "VALID"
        assert job["figures"]["serving_load.server_samples_per_second"] == server["samples_per_second"] > 0
        assert 0 < server["latency_p99_ms"] <= BOUND_MS
    assert "LoadGen (not official MLPerf results)" in Path(result["page"]).read_text()
    assert not left_behind(lab)
