"""A service that runs but cannot do its work is noticed, and one user's entries do not break a node's cache."""

import json

import pytest
from support import eventually

CACHE = "/var/lib/gpuyard/cache"
_ASK = """
import os, sys
sys.path.insert(0, "/usr/local/lib/gpuyard/current")
from gpuyard.runner.cache import ask_keeper
os.close(ask_keeper(sys.argv[1]))
"""


def causes(lab):
    found = json.loads(lab.gpuyard("doctor", "--json", status=None).stdout)
    assert not found["errors"]
    return sorted(f"{each['host']}: {each['cause']}" for each in found["problems"])


@pytest.mark.slow
def test_doctor_names_a_service_that_fails_and_a_timer_that_fails_and_is_quiet_once_they_work(lab):
    broken, settings = "/usr/local/bin/squeue", "/etc/gpuyard/health.json"
    lab.run(f"printf '#!/bin/sh\\necho out of order; exit 1' | install /dev/stdin {broken}", "ws5")
    lab.run("systemctl restart gpuyard-agent", "ws5")
    lab.run(f"cp -p {settings} {settings}.kept && echo '{{' >{settings}; systemctl restart gpuyard-health; true", "ws5")
    try:
        lab.run(f"mv {settings}.kept {settings} && systemctl stop gpuyard-health.timer", "ws5")
        found = eventually(lambda: (now := causes(lab))[3:] and now)
        assert [each.partition(" (")[0] for each in found] == [
            "ws5: gpuyard-agent runs but fails",
            "ws5: gpuyard-health failed",
            "ws5: gpuyard-health.timer is not running",
            "ws5: its running jobs could not be checked",
        ]
        assert "out of order" in found[0] and "JSONDecodeError" in found[1]
    finally:
        lab.run(f"rm {broken} && systemctl restart gpuyard-health gpuyard-health.timer", "ws5")
    eventually(lambda: lab.run("test -e /run/gpuyard/heartbeat/agent.trouble", "ws5", status=None).rc)
    assert causes(lab) == []


@pytest.mark.slow
def test_doctor_names_a_steward_that_hangs_but_only_the_controller_when_that_is_down(lab):
    lab.run("systemctl kill --signal=STOP gpuyard-steward")
    try:
        lab.run("echo $(($(date +%s) - 61)) >/run/gpuyard/heartbeat/steward")  # as a minute later
        (cause,) = eventually(lambda: causes(lab), 120)
        assert cause.startswith("ws1: gpuyard-steward hangs")
        lab.run("systemctl stop slurmctld")
        assert causes(lab) == ["ws1: slurmctld is not running"]
    finally:
        lab.run("systemctl start slurmctld; systemctl kill --signal=CONT gpuyard-steward")


def test_a_node_with_thousands_of_entries_recovers_and_keeps_the_other_users(lab):
    lab.run(["python3", "-Bc", _ASK, "feed-0 10"], "ws5", "ana")
    lab.run(f"cd {CACHE}/leases && seq -f '2002-feed-%g-10' 3000 | xargs touch", "ws5")
    try:
        for user in ("ana", "ben", "ben"):
            lab.run(["python3", "-Bc", _ASK, f"feed-{user.encode().hex()} 10"], "ws5", user)
        leases = lab.out(f"ls {CACHE}/leases", "ws5").split()
        assert "2001-feed-0-10" in leases
        assert sum(each.startswith("2002-") for each in leases) == 256
    finally:
        lab.run(f"rm {CACHE}/leases/*-feed-*", "ws5")


def test_a_keeper_that_cannot_serve_drains_its_node_until_it_can(lab):
    def reason():
        return lab.out("gpuyard-node health; sinfo --noheader --nodes=ws5 --format=%E | head -1", "ws5")

    lab.run(f"mv {CACHE}/leases {CACHE}/leases.kept; touch {CACHE}/leases", "ws5")
    try:
        assert reason().startswith("gpuyard health: the cache of images and datasets does not work")
    finally:
        lab.run(f"rm {CACHE}/leases; mv {CACHE}/leases.kept {CACHE}/leases", "ws5")
    assert reason() == "none"
