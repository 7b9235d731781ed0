"""The root Docker daemon on ws5, which had a daemon.json before gpuyard came."""

import json

import pytest
import standins
from standins import play

DAEMON_JSON = "/etc/docker/daemon.json"
RUNTIME = "/usr/local/bin/nvidia-container-runtime"


@pytest.fixture
def ws5(lab):
    before = lab.out(f"cat {DAEMON_JSON}", "ws5")
    # Docker asks a runtime only for its features until a container names it.
    lab.run(f"ln -s /usr/sbin/runc {RUNTIME} 2>/dev/null; gpasswd -a ben docker", "ws5")

    def apply(status=0, **settings):
        return play(lab, "--limit=ws5", "--tags=docker", "-e", json.dumps({"docker_settings": settings}), status=status)

    yield apply
    lab.run(f"docker rm -f sleeper; docker rmi sleeper; rm {RUNTIME}; gpasswd -d ben docker", "ws5")
    lab.run(["sh", "-c", f'echo "$0" >{DAEMON_JSON}; systemctl reset-failed; systemctl restart docker', before], "ws5")


def test_daemon_json_is_merged_and_running_containers_are_left_alone(lab, ws5):
    standins.install(lab, "ws5", "busybox-static")
    lab.run("tar -cC /usr/bin busybox | docker import - sleeper", "ws5")
    lab.run("docker run --detach --name sleeper --network none sleeper /busybox sleep 600", "ws5")
    identity = "docker inspect --format '{{.State.Pid}}' sleeper; systemctl show -p MainPID docker"
    before = lab.out(identity, "ws5")

    said, _ = ws5(labels=["room=Zoë's $lab"])
    assert "ws5: Docker has containers running, so it was not restarted" in said
    assert "ws5: the docker group equals root" in said and "In it: ben." in said
    assert lab.out(identity, "ws5") == before
    written = json.loads(lab.out(f"cat {DAEMON_JSON}", "ws5"))
    assert (written["iptables"], written["labels"]) == (False, ["room=Zoë's $lab"])

    lab.run("docker rm -f sleeper", "ws5")
    assert ws5()[1] == {"ws5"}
    info = json.loads(lab.out("docker info --format json", "ws5"))
    assert "nvidia" in info["Runtimes"]
    assert (info["Driver"], info["CgroupDriver"]) == ("vfs", "cgroupfs")


@pytest.mark.slow
def test_settings_that_would_stop_docker_never_stay(lab, ws5):
    before = lab.out(f"cat {DAEMON_JSON}", "ws5")
    assert "ws5: dockerd rejects the new daemon.json" in ws5(status=2, **{"no-such-key": 1})[0]
    assert f"ws5: the old {DAEMON_JSON} is back" in ws5(status=1, **{"storage-driver": "no-such-driver"})[0]
    assert lab.out(f"cat {DAEMON_JSON}", "ws5") == before
    lab.run("docker ps", "ws5")
