"""The portal's API against real Slurm: what it tells, and what it does when a part fails."""

import io
import json
import subprocess
import zipfile

import images
import pytest
import requests
from api import TUS, Api
from events import record
from support import BIN, eventually

SMALL = {"image": "box", "memory": "200m"}
SPARED = ("log_out", "revoke_token", "make_image", "make_template_image", "make_serving_image")


@pytest.fixture(scope="module")
def ana(portal, box):
    return Api(portal("ana"))


def parts(cluster, node):
    return next(each["gpus"] for each in cluster["nodes"] if each["name"] == node)


def test_the_picture_has_each_card_as_it_is_cut_and_a_forecast_comes_true(lab, ana):
    cards = parts(ana.get("/cluster"), "dgx")
    record = lab.out("cat /etc/gpuyard/yard.json")
    offered = next(each["devices"] for each in json.loads(record)["nodes"] if each["node"] == "dgx")
    assert (len(cards), {sum(part["size"] for part in card) for card in cards}) == (8, {1})
    assert sorted(part["type"] for card in cards for part in card if part["type"]) == sorted(
        kind for kind, count in offered.items() for _ in range(count)
    )
    wanted = SMALL | {"command": "sleep 999", "gpu": "titan_v", "gpus": 2, "time": "30m"}
    said = ana.post("/forecast", **wanted)
    first = ana.reaches(ana.post("/runs", **wanted)["id"], "RUNNING")
    assert (said["start"], said["type"], said["nodes"]) == (0, "titan_v", [first["nodes"]])
    assert 1700 < ana.post("/forecast", **wanted)["start"] <= 1800
    second = ana.post("/runs", **wanted)
    eventually(lambda: [each["job"] for each in ana.get("/cluster")["queue"]] == [second["job"]])
    holders = [each for card in parts(ana.get("/cluster"), "ws5") for each in card[0]["holders"]]
    assert [(n["user"], n["job"], round((n["until"] - first["started"]) / 60)) for n in holders] == [
        ("ana", first["job"], 30)
    ] * 2
    assert "number 1 in the queue" in eventually(
        lambda: (why := ana.get(f"/runs/{second['id']}/why")["why"]) and "number" in why and why
    )
    assert len(ana.get(f"/runs/{first['id']}/usage")[0]["gpus"]) == 2
    assert "slices" in ana.post("/forecast", 400, **SMALL, gpu="a100_1g.5gb", gpus=2)["error"]
    ana.post(f"/runs/{second['id']}/stop")
    ana.reaches(second["id"], "CANCELLED")
    assert ana.get("/me/share")["groups"][0]["fair_share"] is not None


def test_a_run_from_the_terminal_has_its_curves_and_its_model_in_both(lab, ana):
    ana.upload("curves/events.out.tfevents.1", b"".join(record("loss", step, 1 / step) for step in (1, 2, 4)))
    script = "cp /c/* $YARD_OUTPUT; mkdir /out/model; echo weights >/out/model/w; echo é"
    lab.run(
        [
            "yard",
            "run",
            "--name=typed",
            "-m200m",
            "-u1000",
            "--output=/out",
            "-v./curves:/c",
            "box",
            "sh",
            "-c",
            script,
        ],
        user="ana",
    )
    run = ana.reaches(ana.get("/runs", search="TYPED")["runs"][0]["id"], "COMPLETED")["id"]
    (curve,) = ana.get(f"/runs/{run}/metrics")["curves"]
    assert (curve["values"], ana.get(f"/runs/{run}/log", offset=-3)["text"]) == ([1, 0.5, 0.25], "é\n")
    assert lab.out("yard metrics typed", user="ana").splitlines()[1].split()[:4] == ["loss", "typed", "4", "0.25"]
    version = lab.out("yard model keep typed by-hand", user="ana").partition(":")[2]
    ana.send("DELETE", f"/runs/{run}")
    model = ana.get(f"/models/by-hand/{version}")
    assert (model["origin"]["run"], model["origin"]["metrics"]) == (run, {"loss": 0.25})
    assert (
        ana.send("GET", "/files/content", 206, {"Range": "bytes=2-"}, params={"path": f"{model['path']}/w"}).text
        == "ights\n"
    )


def test_an_archive_is_unpacked_and_an_image_built_by_jobs(lab, ana):
    lab.run("rm -rf made; yard rmi --runs made", user="ana", status=None)
    with zipfile.ZipFile(packed := io.BytesIO(), "w") as archive:
        archive.writestr("made/Dockerfile", "FROM box\nCMD echo from the portal\n")
    ana.upload("made.zip", packed.getvalue())
    assert ana.post("/runs", 409, image="made")["code"] == "image_missing"
    job = ana.reaches(ana.post("/files/unpack", path="made.zip")["id"], "COMPLETED")["id"]
    assert "Unpacked 1 members" in ana.get(f"/runs/{job}/log")["text"]
    ana.reaches(ana.post("/images", folder="made", name="made")["id"], "COMPLETED")
    run = ana.reaches(ana.post("/runs", **SMALL | {"image": "made"})["id"], "COMPLETED")["id"]
    assert ana.get(f"/runs/{run}/log")["text"].endswith("from the portal\n")


def test_a_killed_worker_and_a_stopped_controller_lose_nothing_and_are_explained(lab, ana):
    run = ana.post("/runs", **SMALL, command="sh -c 'echo alive; sleep 999'")["id"]
    upload = ana.upload("curves/resumed", b"abc", size=6).headers["Location"].removeprefix("/api/v1")
    eventually(lambda: "alive" in ana.get(f"/runs/{run}/log")["text"])
    lab.run(
        "systemctl kill --signal=KILL 'gpuyard-portal-worker@*.service'; systemctl restart gpuyard-portal-gatekeeper"
    )
    assert ana.send("HEAD", upload, 200, TUS).headers["Upload-Offset"] == "3"
    assert ana.get(f"/runs/{run}")["state"] == "RUNNING"
    lab.run("systemctl stop slurmctld")
    try:
        assert "controller does not answer" in eventually(lambda: ana.get("/cluster")["stale"])
        assert ana.post("/runs", 503, **SMALL)["code"] == "unavailable"
        assert "alive" in ana.get(f"/runs/{run}/log")["text"]
        listed = ana.get("/runs", active=True)
        assert ([each["id"] for each in listed["runs"]], bool(listed["stale"])) == ([run], True)
        ana.send("PATCH", upload, 204, TUS | {"Upload-Offset": "3"}, data=b"def")
    finally:
        lab.run("systemctl start slurmctld")
    eventually(lambda: not ana.get("/cluster")["stale"], 90)
    assert (ana.get(f"/runs/{run}")["state"], lab.out("cat ~ana/curves/resumed")) == ("RUNNING", "abcdef")


def test_a_disk_that_fills_during_an_upload_is_named_and_the_upload_goes_on(lab, ana):
    lab.run(
        "mkdir -p ~ana/small; mount -t tmpfs -o size=1m,uid=2001 small ~ana/small; "
        "systemctl stop 'gpuyard-portal-worker@*.service'"  # the lab's mounts do not reach a service that runs
    )
    try:
        data = bytes(range(256)) * 3000
        upload = ana.upload("small/data", b"", size=len(data)).headers["Location"].removeprefix("/api/v1")
        lab.run("head -c 600k /dev/zero >small/filler", user="ana")
        assert "is full" in ana.send("PATCH", upload, 507, TUS | {"Upload-Offset": "0"}, data=data).json()["error"]
        assert [each["name"] for each in ana.get("/files", path="small")["entries"]] == ["filler"]
        ana.send("DELETE", "/files", params={"path": "small/filler"})
        offset = ana.send("HEAD", upload, 200, TUS).headers["Upload-Offset"]
        ana.send("PATCH", upload, 204, TUS | {"Upload-Offset": offset}, data=data[int(offset) :])
        assert int(offset) and ana.send("GET", "/files/content", params={"path": "small/data"}).content == data
    finally:
        lab.run("umount --lazy ~ana/small; systemctl stop 'gpuyard-portal-worker@*.service'")


def test_jupyter_needs_no_tunnel_and_no_token_of_its_own(lab, ana, python):
    job = json.loads(lab.out("yard notebook --json -m 400m --gpus 1 python", user="ana"))["job"]
    assert ana.get(f"/runs/{job}")["app"] == "jupyter"
    origin, cookie = ana.enter(job)
    headers = {"Cookie": cookie, "Origin": origin}
    made = requests.put(
        f"{origin}/api/contents/note.txt",
        headers=headers,
        timeout=60,
        json={"type": "file", "format": "text", "content": "x" * 3_000_000},
    )
    assert (made.status_code in (200, 201), lab.out("wc -c <note.txt", user="ana")) == (True, "3000000")
    assert len(requests.get(f"{origin}/files/note.txt", headers=headers, timeout=60).content) == 3_000_000
    ana.post(f"/runs/{job}/stop")
    eventually(lambda: "has ended" in requests.get(origin, headers=headers, timeout=60).text)


@pytest.fixture
def scratch_ben(lab, portal):
    """ben with another home, since the fuzzer deletes the files that it is told of. It has a run, a model and a
    service, all of which go with it."""
    lab.run("install -d -m 700 /home/kept && mv ~ben /home/kept && install -d -o ben -g ben -m 700 ~ben")
    try:
        images.build_box(lab, "ben")
        lab.run("yard run -m 200m --name first --output /o box cp made /o && yard model keep first first", user="ben")
        ben = Api(portal("ben"))
        ben.post("/services", name="first", port=80, command="sleep 999", hold="1s", **SMALL)
        yield ben
    finally:
        lab.run("systemctl stop gpuyard-portal-worker@$(id -u ben) gpuyard-portal-gateway@$(id -u ben)")
        lab.cancel_all()
        lab.run("rm -rf ~ben; mv /home/kept/ben /home")


@pytest.mark.slow
def test_schemathesis_finds_no_server_error_and_no_answer_that_is_not_as_described(scratch_ben, tmp_path):
    """It may not end its own token, or have a job fetch an image from a made-up host."""
    command = [BIN / "schemathesis", "run", f"{scratch_ben.url}/api/v1/openapi.json", "--phases=coverage,fuzzing"]
    command += [f"--header=Authorization: Bearer {scratch_ben.token}", "--rate-limit=90/s", "--request-timeout=60"]
    command += ["--checks=not_a_server_error,response_schema_conformance,content_type_conformance"]
    command += [f"--exclude-operation-id={each}" for each in SPARED] + ["--max-examples=150", "--seed=1"]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout[-8000:] + done.stderr[-2000:]


@pytest.mark.slow
def test_a_portal_that_is_switched_off_leaves_nothing_running_and_comes_back_with_its_certificate(lab, portal):
    before, authority = Api(portal("ana")), lab.out("cat /etc/gpuyard/portal/ca.pem")
    try:
        lab.gpuyard("apply", portal_enabled=False)
        assert lab.out("systemctl list-units --no-legend 'gpuyard-portal-*'; ss -Htln sport 8443") == ""
        assert "has no portal" in lab.run("yard login", user="ana", status=2).stderr
    finally:
        lab.gpuyard("apply")
    assert (Api(portal("ana")).get("/me")["user"], before.get("/me", 401)["code"]) == ("ana", "login")
    assert lab.out("cat /etc/gpuyard/portal/ca.pem") == authority
