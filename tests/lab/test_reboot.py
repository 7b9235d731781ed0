"""Rolling reboots. A container that reboots only ends, so Docker is told to start it again."""

from concurrent.futures import ThreadPoolExecutor

import pytest
import standins
from support import docker, eventually
from workload import Workload

pytestmark = pytest.mark.slow
DRIVER = ["libcuda1", "nvidia-kernel-dkms", "nvidia-smi"]
SOURCE = "/etc/apt/sources.list.d/standins.list"


@pytest.fixture(autouse=True)
def _firmware(lab):
    for host in lab.hosts:
        docker("update", "--restart=always", host)
    yield
    for host in lab.hosts:
        docker("update", "--restart=no", host)


def booted(lab, host):
    return int(lab.out("systemctl show --value --property=UserspaceTimestampMonotonic", host))


def state(lab, node):
    return lab.out(f"sinfo -h -p main -n {node} -o '%T %E'")


def test_nodes_reboot_one_by_one_after_their_jobs_and_an_admins_drain_stays(lab):
    work, before = Workload(lab, "ws5"), {host: booted(lab, host) for host in ("dgx", "ws5", "ws1")}
    lab.run("scontrol update NodeName=dgx State=DRAIN Reason='new fans'")
    try:
        done = lab.gpuyard("reboot", status=1, reboot_drain_timeout=2)
        assert f"these jobs still run: {work.running[0]} (ana)" in done.stderr
        first = booted(lab, "dgx")
        assert first > before["dgx"]
        assert [booted(lab, "ws5"), booted(lab, "ws1")] == [before["ws5"], before["ws1"]]
        work.check()
        work.release()
        done = lab.gpuyard("reboot")
        assert before["ws1"] < first == booted(lab, "dgx") < booted(lab, "ws5") < booted(lab, "ws1")
        assert "ws5: proven by jobs" in done.stdout
        assert "ws1: proven by jobs" in done.stdout
        assert state(lab, "dgx").endswith("new fans")
    finally:
        lab.run("scontrol update NodeName=dgx State=RESUME")
        lab.gpuyard("apply")
    work.finish()


def offer(lab, folder, version):
    for name in DRIVER:
        standins.deb(folder / version, name, version)
    lab.run("rm -rf /srv/drivers", "ws5")
    standins.send(folder / version, "ws5", "/srv/drivers")
    lab.run("cd /srv/drivers && apt-ftparchive packages . >Packages", "ws5")


@pytest.fixture
def old_driver(lab, tmp_path):
    """Stand-ins for Debian's driver on ws5, held by gpuyard."""
    standins.install(lab, "ws5", "apt-utils")
    offer(lab, tmp_path, "550.163.01-2")
    try:
        lab.run(f"dpkg -i /srv/drivers/*.deb && echo 'deb [trusted=yes] file:/srv/drivers ./' >{SOURCE}", "ws5")
        standins.play(lab, "--limit=ws5", "--tags=nvidia_driver")
        yield
    finally:
        lab.run(f"dpkg --purge --force-hold {' '.join(DRIVER)}; apt-mark showhold | xargs -r apt-mark unhold", "ws5")
        lab.run(f"rm -rf /srv/drivers {SOURCE} /var/lib/gpuyard/driver-holds; apt-get -qq update", "ws5")


def test_a_driver_is_upgraded_once_the_node_is_empty_and_never_past_its_cards(lab, old_driver, tmp_path):
    def versions():
        return set(lab.out(["dpkg-query", "--show", "--showformat=${Version} ", *DRIVER], "ws5").split())

    work, others = Workload(lab, "ws5"), booted(lab, "dgx")
    offer(lab, tmp_path, "590.44.01-1")
    assert "branch 580 or older" in lab.gpuyard("upgrade", "driver", status=2).stderr
    offer(lab, tmp_path, "580.95.05-1")
    before = booted(lab, "ws5")
    with ThreadPoolExecutor() as pool:
        run = pool.submit(lab.gpuyard, "upgrade", "driver")
        try:
            eventually(lambda: run.done() or "waiting to reboot" in state(lab, "ws5"))
            work.check()
            assert versions() == {"550.163.01-2"}
        finally:
            work.release()
        assert "ws5: proven by jobs" in run.result().stdout
    assert versions() == {"580.95.05-1"}
    assert lab.out("apt-mark showhold", "ws5").split() == DRIVER
    assert booted(lab, "ws5") > before
    assert booted(lab, "dgx") == others
    work.finish()
