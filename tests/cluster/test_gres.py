"""Our gres.conf against Slurm's own NVML plugin, which shares no code with us."""

import re

import pytest

# Slurm's plugin runs on a copy of the configuration, and the real slurmd is left alone.
DETECT = """
set -e
copy=$(mktemp -d)
trap 'rm -r "$copy"' EXIT
cp /etc/slurm/*.conf "$copy"
echo AutoDetect=nvml >"$copy/gres.conf"
name=$(python3 -c 'import json; print(json.load(open("/etc/gpuyard/node.json"))["name"])')
SLURM_CONF="$copy/slurm.conf" slurmd -G -N "$name" 2>&1
"""


def test_slurms_nvml_plugin_finds_the_same_devices_and_files(site, node):
    if site.is_lab:
        site.run("apt-get install -y --no-install-recommends slurm-wlm-nvml-plugin", node)
    elif site.run("ls /usr/lib/*/slurm*/gpu_nvml.so", node, status=None).rc:
        pytest.skip("Slurm's NVML plugin (slurm-wlm-nvml-plugin) is not installed")
    text = site.out("cat /etc/slurm/gres.conf", node)
    if "AutoDetect=nvml" in text or "Name=display" in text or "Name=gpu" not in text:
        pytest.skip("the node has no static list of all its GPUs to compare")
    ours = re.findall(r"^Name=gpu Type=(\S+) (?:File|MultipleFiles)=(\S+)", text, re.MULTILINE)
    theirs = re.findall(r"Gres Name=gpu Type=(\S+) .*?File=(\S+)", site.out(["sh", "-c", DETECT], node))
    assert sorted(theirs) == sorted(ours)
