"""Plain `srun --container-image` on the real enroot, pyxis and toolkit."""

import re

import pytest
import standins
from support import docker, eventually

IMAGE = "/home/busybox.sqsh"
MAKE_IMAGE = f"""
set -e; root=$(mktemp -d); chmod 755 $root; mkdir -p $root/bin $root/etc $root/usr/lib $root/tmp
cp /usr/bin/busybox $root/bin; chroot $root /bin/busybox --install -s /bin
echo root:x:0:0::/root:/bin/sh >$root/etc/passwd; echo root:x:0: >$root/etc/group
mksquashfs $root {IMAGE} -quiet -no-progress -noappend; rm -r $root
"""
# Opening fails with ENXIO once the job's cgroup has let it through.
OPENABLE = "for each in /dev/nvidia[0-9]* /dev/nvidia-caps/*; do cat $each 2>&1 | grep 'No such device'; done; true"
WITH_GPUS = ["NVIDIA_VISIBLE_DEVICES=all", "NVIDIA_DRIVER_CAPABILITIES=compute,utility"]


@pytest.fixture(scope="module", autouse=True)
def _image(lab):
    if not list((lab.folder / "packages").glob("nvslurm-plugin-pyxis_*.deb")):
        pytest.skip("the lab has no real enroot, pyxis and toolkit: start it with GPUYARD_LAB_PACKAGES=DIR")
    standins.install(lab, "ws1", "busybox-static")
    lab.run(MAKE_IMAGE)
    yield
    lab.run(f"rm {IMAGE}")


def test_two_users_run_containers_after_root_has_used_enroot(lab):
    lab.run("enroot list", "ws5")
    for user in ("ana", "ben"):
        inside = lab.out(f"srun -w ws5 --container-image={IMAGE} sh -c 'id -un; ls /usr/bin/srun || true'", user=user)
        assert inside == user


@pytest.mark.parametrize(("kind", "files"), [("titan_v", 1), ("a100", 1), ("a100_1g.5gb", 3)])
def test_a_container_gets_the_driver_and_only_its_own_device(lab, kind, files):
    script = f"find /usr -name 'libcuda.so.*'; {OPENABLE}"
    srun = ["srun", f"--gres=gpu:{kind}:1", f"--container-image={IMAGE}"]
    inside = lab.out(["env", *WITH_GPUS, *srun, "sh", "-c", script], user="ana")
    assert "libcuda.so.1" in inside
    assert len(re.findall(r"/dev/nvidia", inside)) == files


def test_containers_and_the_cdi_spec_are_back_after_a_reboot(lab):
    docker("restart", "ws5")
    eventually(lambda: lab.run("srun --immediate=5 -w ws5 true", user="ana", status=None).rc == 0)
    eventually(lambda: lab.host("ws5").service("docker").is_running)
    assert "nvidia.com/gpu=1" in lab.out("nvidia-ctk cdi list", "ws5")
    assert "ordering cycle" not in lab.out("journalctl --boot _PID=1", "ws5")
    assert lab.out(f"srun -w ws5 --container-image={IMAGE} id -un", user="ben") == "ben"


def test_the_cdi_spec_follows_the_slices(lab):
    def stale():
        in_spec = lab.out("cat /var/run/cdi/nvidia.yaml", "dgx")
        in_slurm = lab.out("cat /etc/slurm/gres.conf", "dgx")
        return set(re.findall(r"nvidia-cap\d+", in_spec)) ^ set(re.findall(r"nvidia-cap\d+", in_slurm))

    layout = [{"devices": [7], "mig-enabled": True, "mig-devices": {"1g.5gb": 7}}]
    try:
        with lab.host_vars("dgx", nvidia_mig_layout=layout):
            lab.gpuyard("apply")
        assert lab.out("nvidia-ctk cdi list | grep -c '=7:'", "dgx") == "7"
        assert not stale()
    finally:
        lab.gpuyard("apply")
    assert not stale()
