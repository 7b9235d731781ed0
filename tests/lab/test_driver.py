"""Hosts whose driver is missing, or waits for a reboot."""

import json

import pytest
import standins
from standins import play

DEBIAN_SET = ["libcuda1", "nvidia-kernel-dkms", "nvidia-kernel-support", "nvidia-persistenced", "nvidia-smi"]
HIDE = """
mkdir /root/hidden; mv /usr/lib/*/libnvidia-ml.so* /proc/driver/nvidia/version /root/hidden; ldconfig
echo 'deb [trusted=yes] file:/srv/drivers ./' >/etc/apt/sources.list.d/standins.list
cd /srv/drivers && apt-ftparchive packages . >Packages
"""
RESTORE = f"""
mv /root/hidden/version /proc/driver/nvidia; mv /root/hidden/* $(dirname /usr/lib/*/libcuda.so.1); ldconfig
dpkg --purge --force-hold {" ".join(DEBIAN_SET)}; apt-mark showhold | xargs -r apt-mark unhold
rm -rf /root/hidden /srv/drivers /etc/apt/sources.list.d/standins.list /var/lib/gpuyard/driver-holds; apt-get -qq update
"""


@pytest.fixture
def driverless(lab, tmp_path):
    """ws5 without its driver, and with stand-ins for Debian's in reach of apt."""
    for name in DEBIAN_SET:
        standins.deb(tmp_path, name, "550.163.01-2", depends="nvidia-kernel-support" if "dkms" in name else None)
    standins.send(tmp_path, "ws5", "/srv/drivers")
    standins.install(lab, "ws5", "apt-utils")
    try:
        lab.run(HIDE, "ws5")
        yield
    finally:
        lab.run(RESTORE, "ws5")


@pytest.mark.slow
def test_a_host_with_no_driver_gets_one_that_is_held_and_keeps_its_gpus_in_slurm(lab, driverless):
    record = lab.folder / "hardware/ws5.yml"
    before = record.read_text(), lab.out("cat /etc/slurm/slurm.conf")
    done = lab.gpuyard("apply", "--limit", "ws1,ws5")
    assert "ws5: it needs a reboot to load its new NVIDIA driver" in " ".join(done.stderr.split())
    assert lab.out("apt-mark showhold", "ws5").split() == DEBIAN_SET
    assert (record.read_text(), lab.out("cat /etc/slurm/slurm.conf")) == before

    said, changed = play(lab, "--limit=ws5", "--tags=nvidia_driver")
    assert "ws5: it needs a reboot: its NVIDIA module is installed and not loaded" in said
    assert not changed
    play(lab, "--limit=ws5", "--tags=nvidia_driver", "-e", json.dumps({"nvidia_driver_hold": False}))
    assert not lab.out("apt-mark showhold", "ws5")


def test_a_mismatched_driver_is_kept_and_a_reboot_is_asked_for(lab):
    lab.run("gpusim fault mismatch", "dgx")
    try:
        said, changed = play(lab, "--limit=dgx", "-e", json.dumps({"nvidia_driver_fabric_manager": True}))
    finally:
        lab.run("gpusim fault clear", "dgx")
    assert "dgx: it needs a reboot: driver/library version mismatch" in said
    assert "without Fabric Manager 580.95.05" in said
    assert not changed
