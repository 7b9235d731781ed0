"""Shares, as far as a kernel without NFS allows. tests/vm has the rest."""

import json

import pytest
from support import changed_hosts

SERVED = {"storage_server": "ws1", "storage_shares": [{"path": "/srv/sets"}]}
OURS = (
    "find /etc/gpuyard /etc/systemd/system /etc/exports.d -name '*mounts*' -o -name 'srv-*' -o -name 'gpuyard.exports'"
)


def leftovers(lab):
    return [name for host in lab.hosts for name in lab.run(OURS, host, status=None).stdout.split()]


def test_a_mount_that_would_hide_files_is_refused_before_any_machine_changes(lab):
    lab.run("mkdir /srv/sets && echo mine >/srv/sets/thesis.tex", "ws5")
    try:
        done = lab.gpuyard("storage", "apply", status=2, **SERVED)
        assert "ws5: mounting /srv/sets would hide thesis.tex" in done.stderr
        assert "mv -T /srv/sets /srv/sets.local" in done.stderr
        assert not changed_hosts(done.stdout)
        lab.run("test ! -e /srv/sets", "ws1")
    finally:
        lab.run("rm -r /srv/sets", "ws5")


@pytest.mark.slow
def test_check_mode_shows_the_plan_and_changes_nothing(lab):
    shown = lab.gpuyard("storage", "apply", "--check", "--diff", **SERVED).stdout
    assert "- ws1: export /srv/sets to " in shown and "- dgx: mount " in shown and "root_squash" in shown
    assert not leftovers(lab)
    lab.run("test ! -e /srv/sets")


@pytest.mark.slow
def test_an_existing_share_is_waited_for_and_forgotten_with_its_files_kept(lab):
    assert (
        "dgx: /home has " in lab.gpuyard("apply", status=2, **SERVED | {"storage_shares": [{"path": "/home"}]}).stderr
    )
    try:
        lab.gpuyard("storage", "apply", storage_shares=[{"path": "/home", "premounted": True}])
        assert json.loads(lab.out("cat /etc/gpuyard/mounts.json", "ws5")) == ["/home"]
        lab.run("systemctl restart slurmd", "ws5")
        assert "mountpoint /home" in lab.out("systemctl show --property=ExecStartPre slurmd", "ws5")
    finally:
        lab.gpuyard("storage", "apply")
    assert not leftovers(lab)
    lab.run("test -s /home/ana/.ssh/authorized_keys", "ws5")
