"""Scenarios that change or break the running lab. They need only dgx, ws1 and ws5.

Each leaves the lab as it found it, unless it is marked `last`."""

import json
import shlex
from contextlib import nullcontext

import images
import other_podman
import pytest
from api import Api
from support import current_site, eventually, gpuyard

from gpuyard.core.health.faults import SIGNATURE
from gpuyard.lab import pytorch


@pytest.hookimpl(trylast=True)
def pytest_collection_modifyitems(items):
    items.sort(key=lambda item: item.get_closest_marker("last") is not None)


@pytest.fixture(scope="session")
def lab():
    site = current_site()
    if not site.is_lab:
        pytest.skip("these tests break machines on purpose, so they run only in the lab")
    return site


@pytest.fixture(scope="session", autouse=True)
def _podman(lab):
    with other_podman.installed(lab, podman) if (podman := other_podman.program()) else nullcontext():
        yield


@pytest.fixture(autouse=True)
def _tidy(lab):
    yield
    lab.cancel_all()
    # The health timer may have seen a test's fault, and would resume the node only a minute into the next test.
    for line in set(lab.out("sinfo --noheader --Node --format='%N %E'").splitlines()):
        node, _, reason = line.partition(" ")
        if reason.startswith(SIGNATURE):
            lab.run("systemctl restart gpuyard-health", node)


@pytest.fixture(scope="session")
def box(lab):
    for user in ("ana", "ben"):
        images.build_box(lab, user)


@pytest.fixture(scope="session")
def python(lab, box):
    images.build_python(lab, "ana")


@pytest.fixture(params=images.RUNTIMES)
def run(request, lab, box):
    """`yard run` under one runtime; `words` gives the command without running it."""
    if request.param == "pyxis":
        images.require_pyxis(lab)

    def words(*arguments):
        return ["yard", "run", f"--runtime={request.param}", "--memory=512m", *map(str, arguments)]

    def call(*arguments, user="ana", status=0):
        return lab.run(words(*arguments), user=user, status=status)

    call.words, call.text = words, lambda *arguments: shlex.join(words(*arguments))
    return call


@pytest.fixture(scope="session")
def portal(lab):
    """Gives a fresh link and token of one person."""
    return lambda user: json.loads(gpuyard("lab", "portal", "--user", user, "--json").stdout)


@pytest.fixture(scope="session")
def train_image(portal):
    """ana has the templates' image."""
    pytorch.provide()
    ana = Api(portal("ana"))
    if not ana.get("/templates")["image"]["ready"]:
        job = ana.post("/templates/image")["id"]
        eventually(lambda: not ana.get(f"/runs/{job}")["active"], 600)
        assert ana.get("/templates")["image"]["ready"], ana.get(f"/runs/{job}/log")["text"]
