"""Slices through reboots and changes of layout."""

import json

import pytest
import yaml
from support import OPENABLE, docker, eventually

GRES = "cat /etc/slurm/gres.conf"
GPU_6 = {"devices": [6], "mig-enabled": True, "mig-devices": {"3g.20gb": 2}}


def slices_of(lab, gpu):
    return yaml.safe_load((lab.folder / "hardware/dgx.yml").read_text())["gpus"][gpu].get("instances")


def proven(lab, host):
    jobs = json.loads(lab.gpuyard("verify", "--json", "--limit", host).stdout)["nodes"][host]
    assert all(job["status"] == "passed" and job["cuda_checked"] for job in jobs), jobs
    return sorted(job["type"] for job in jobs if job["type"])


def test_the_dgx_returns_from_a_reboot_by_itself_with_new_ids(lab):
    before, types = lab.out(GRES, "dgx"), proven(lab, "dgx")
    docker("restart", "dgx")
    eventually(lambda: lab.run("srun --immediate=5 --gres=gpu:a100_1g.5gb:1 true", user="ana", status=None).rc == 0)
    assert lab.out(GRES, "dgx") != before
    assert proven(lab, "dgx") == types


@pytest.mark.slow
def test_a_smaller_layout_leaves_matching_gpus_alone_and_restores_what_held_the_others(lab):
    unit = "/run/systemd/system/nvidia-persistenced.service"
    lab.run(
        f"echo '[Service]\nExecStart=/usr/local/sbin/gpusim hold' >{unit}; systemctl start nvidia-persistenced", "dgx"
    )
    kept = [line for line in lab.out(GRES, "dgx").splitlines() if "3g.20gb" in line][:2]
    try:
        with lab.host_vars("dgx", nvidia_mig_layout=[GPU_6]):
            assert "dgx: proven by jobs: 7 x a100, 2 x a100_3g.20gb" in lab.gpuyard("apply").stdout
        assert slices_of(lab, 7) is None
        assert set(kept) <= set(lab.out(GRES, "dgx").splitlines())
        assert lab.host("dgx").service("nvidia-persistenced").is_running

        # Back to the site's layout, through a driver that fails halfway.
        lab.run("gpusim fault create-fails-after 2", "dgx")
        assert "dgx, GPU 7: it could not be made" in lab.gpuyard("apply", status=1).stderr
        assert slices_of(lab, 7) is None
        assert lab.host("dgx").service("nvidia-persistenced").is_running
    finally:
        lab.run(f"systemctl stop nvidia-persistenced; rm {unit}", "dgx")
        lab.gpuyard("mig", "apply")
    assert len(slices_of(lab, 7)) == 4
    eventually(lambda: lab.out("sinfo -h -n dgx -o %T").split()[0] == "idle")


@pytest.mark.slow
def test_a_card_kept_for_the_display_is_shut_to_jobs(lab):
    try:
        with lab.host_vars("ws5", slurm_excluded_gpus=[0]):
            lab.gpuyard("apply")
            assert proven(lab, "ws5") == ["titan_v"]
            assert lab.out(["srun", "-w", "ws5", "python3", "-c", OPENABLE], user="ana") == ""
    finally:
        lab.gpuyard("apply")


@pytest.mark.slow
def test_slurms_own_detection_can_replace_the_static_list(lab):
    # The plugin maps GPUs to CPUs, so here slurmd must see the simulated ones, to which no job can be pinned.
    drop_in = "/run/systemd/system/slurmd.service.d"
    lab.run(f"mkdir -p {drop_in}; echo '[Service]\nEnvironmentFile=/etc/environment' >{drop_in}/cpus.conf", "dgx")
    unpinned = {
        "slurm_settings": lab.variables["slurm_settings"] | {"TaskPlugin": "task/cgroup"},
        "slurm_cgroup_settings": {"ConstrainCores": False},
    }
    try:
        lab.gpuyard("apply", slurm_gres_autodetect=True, **unpinned)
        assert "File" not in lab.out(GRES, "dgx")
        assert len(proven(lab, "dgx")) == 12
        seen = lab.out("srun --gres=gpu:a100_1g.5gb:1 printenv CUDA_VISIBLE_DEVICES", user="ana")
        assert seen.startswith("MIG-")
    finally:
        lab.run(f"rm {drop_in}/cpus.conf", "dgx")
        lab.gpuyard("apply")
