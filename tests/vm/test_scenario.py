"""From two bare machines to a cluster with shared homes and fenced GPUs, and through a reboot. The order matters."""

import subprocess

import pytest
from support import changed_hosts, eventually
from vms import ADDRESSES, HOMES, SHARES

# Shell, since Python starts slowly under emulation. An allowed file answers ENXIO: no driver is behind it.
PROBE = """for file in /dev/nvidia[0-9]* /dev/nvidia-caps/*; do
    [ -e $file ] && case $( (: <$file) 2>&1) in *"No such device"*) echo $file;; esac
done; true"""
PROVEN = "gpu: proven by jobs: "


def opens(cluster, user):
    return set(cluster.ssh(user, "gpu", ["sh", "-c", PROBE]).split())


def start_probe(cluster, user, *options):
    """A job that holds its devices, and the files that it could open. Its answer comes through the shared home."""
    script = f"({PROBE}; echo end) >opened.$SLURM_JOB_ID; sleep 900"
    job = cluster.sbatch(user, script, "--mem=100M", "--cpus-per-task=1", *options)

    def answer():
        words = cluster.run(f"cat /shared/home/{user}/opened.{job}", status=None).stdout.split()
        return words if "end" in words else None

    return job, set(eventually(answer, 300)) - {"end"}


def offered(cluster, kind):
    """The files of each device of a type, as the driver has them now."""
    minors, found = {}, []
    for words in map(str.split, cluster.out("cat /var/lib/gpusim/state", "gpu").splitlines()):
        if words[0] == "gpu":
            minors[len(minors)] = words[4]
        elif words[0] == "ci":
            name = f"gpu{minors[int(words[1])]}/gi{words[2]}"
            listing = f"grep -E '^{name}/(ci{words[3]}/)?access ' /proc/driver/nvidia-caps/mig-minors"
            caps = {f"/dev/nvidia-caps/nvidia-cap{minor}" for minor in cluster.out(listing, "gpu").split()[1::2]}
            found.append({f"/dev/nvidia{minors[int(words[1])]}", *caps})
    return found if kind == "slice" else [{f"/dev/nvidia{minors[0]}"}]


def assert_confined(cluster):
    slices = [start_probe(cluster, user, "--gres=gpu:a100_3g.20gb:1")[1] for user in ("ana", "ben")]
    assert slices in (offered(cluster, "slice"), offered(cluster, "slice")[::-1]) and slices[0] != slices[1]
    cluster.cancel_all()
    assert [start_probe(cluster, "ana", "--gres=gpu:a100:1")[1]] == offered(cluster, "whole")
    assert start_probe(cluster, "ben")[1] == set()


def cron_opens(cluster):
    cluster.run(["sh", "-c", 'rm -f cron.out; printf %s "$0" >probe.sh', PROBE], user="ben")
    line = "* * * * * ben (sh probe.sh; echo end) >cron.new; mv cron.new cron.out"
    cluster.run(f"echo '{line}' >/etc/cron.d/probe", "gpu")
    try:
        words = eventually(lambda: cluster.run("cat /shared/home/ben/cron.out", status=None).stdout.split(), 180)
    finally:
        cluster.run("rm /etc/cron.d/probe", "gpu")
    return set(words) - {"end"}


def test_a_share_over_the_admins_home_is_refused_with_nothing_changed(machines):
    done = machines.gpuyard("storage", "apply", status=2, storage_shares=[{"path": "/home"}])
    assert "gpu: mounting /home would hide admin, and with it the home and ssh keys of admin" in done.stderr
    assert not changed_hosts(done.stdout)
    assert machines.ssh("admin", "gpu", ["findmnt", "-no", "FSTYPE", "--target", "/home/admin"]) == "ext4"


def test_apply_proves_every_gpu_and_slice_on_cgroup_v2(cluster, built):
    assert cluster.out("stat -fc %T /sys/fs/cgroup", "gpu") == "cgroup2fs"
    (proof,) = (line.removeprefix(PROVEN) for line in built.splitlines() if line.startswith(PROVEN))
    assert set(proof.split(", ")) == {"1 x a100", "2 x a100_3g.20gb"}


def test_a_job_opens_its_own_gpu_or_slice_and_no_other(cluster):
    assert_confined(cluster)


def test_a_job_over_its_memory_is_killed(cluster):
    cluster.wait_for(cluster.sbatch("ana", "tail /dev/zero", "--mem=50M"), "OUT_OF_MEMORY")


def test_shares_go_to_the_clusters_addresses_alone(cluster):
    exported = [line.split() for line in cluster.out("exportfs -s").splitlines()]
    assert sorted((path, client.split("(")[0]) for path, client in exported) == sorted(
        (share["path"], ADDRESSES["gpu"]) for share in SHARES
    )
    mount = f"mount -t nfs -o nfsvers=4,retry=0 {ADDRESSES['head']}:/shared/home /mnt"
    refused = cluster.run(mount, "head", status=32).stderr  # the server's own address is not on the list
    assert "denied" in refused or "No such file" in refused


def test_a_batch_job_writes_to_the_shared_home_and_root_is_squashed(cluster):
    cluster.wait_for(cluster.sbatch("ana", "hostname; findmnt -no FSTYPE -T .", "--output=where"), "COMPLETED")
    assert cluster.out("stat -c %U /shared/home/ana/where; cat /shared/home/ana/where").split() == [
        "ana",
        "gpu",
        "nfs4",
    ]
    assert "Permission denied" in cluster.run("cat /shared/home/ana/where", "gpu", status=1).stderr
    assert "Permission denied" in cluster.run("mkdir /shared/home/root", "gpu", status=1).stderr
    cluster.run("echo images >/shared/data-sets/list; chown ana /shared/data-sets/list")
    assert cluster.out("cat /shared/data-sets/list", "gpu", "ana") == "images"
    assert "Read-only" in cluster.run("touch /shared/data-sets/list", "gpu", "ana", status=1).stderr
    assert cluster.wanted_mounts("gpu") == [share["path"] for share in SHARES]
    cluster.run("test ! -e /etc/gpuyard/mounts.json")


def test_ssh_and_cron_open_no_gpu_and_the_admin_opens_all(cluster):
    assert opens(cluster, "ben") == set()
    assert cron_opens(cluster) == set()
    assert opens(cluster, "admin") >= set().union(*offered(cluster, "whole"), *offered(cluster, "slice"))


def test_ssh_joins_ones_own_job_and_ends_with_it(cluster):
    job, own = start_probe(cluster, "ben", "--gres=gpu:a100_3g.20gb:1")
    assert own and opens(cluster, "ben") == own
    assert opens(cluster, "ana") == set()
    login = cluster.login("ben", "gpu", "cat /proc/self/cgroup; sleep 900")
    with subprocess.Popen(login, stdin=subprocess.DEVNULL, stdout=subprocess.PIPE, text=True) as session:
        try:
            assert f"/job_{job}/step_extern/" in session.stdout.readline()
            cluster.run(["scancel", job])
            session.wait(180)
        finally:
            session.kill()
    eventually(lambda: not cluster.run("pgrep -u ben -x sleep", "gpu", status=None).stdout)


def test_a_running_job_stays_confined_when_slurmd_and_systemd_reload(cluster):
    script = f"until [ -e go ]; do sleep 1; done; rm go; {PROBE}"
    job = cluster.sbatch("ana", script, "--gres=gpu:a100:1", "--output=later")
    cluster.wait_for(job, "RUNNING")
    eventually(lambda: cluster.run("pgrep -u ana -x sleep", "gpu", status=None).stdout, 120)
    cluster.run("systemctl daemon-reload; systemctl restart slurmd", "gpu")
    cluster.run("touch go", "gpu", "ana")
    cluster.wait_for(job, "COMPLETED")
    assert [set(cluster.out("cat /shared/home/ana/later").split())] == offered(cluster, "whole")


def test_after_a_reboot_without_its_server_the_node_waits_and_then_returns_by_itself(cluster):
    before = offered(cluster, "whole")
    try:
        with cluster.rebooting("gpu"):
            cluster.run("systemctl stop nfs-server")
        eventually(lambda: "is not a mountpoint" in cluster.out("journalctl -b -u slurmd", "gpu"), 300)
        assert cluster.run("pgrep -x slurmd", "gpu", status=None).stdout == ""
    finally:
        cluster.run("systemctl start nfs-server")
    eventually(lambda: cluster.run("systemctl is-active slurmd", "gpu", status=None).stdout == "active\n", 300)
    assert set(cluster.out("findmnt -rnt nfs4 -o TARGET", "gpu").split()) == {share["path"] for share in SHARES}
    assert offered(cluster, "whole") != before  # the minors have changed, so old files would be wrong
    assert opens(cluster, "ben") == set()
    assert_confined(cluster)
    assert opens(cluster, "ana") == offered(cluster, "whole")[0]
    assert cron_opens(cluster) == set()


def test_a_share_in_use_stays_and_one_that_is_removed_keeps_its_files(cluster):
    cluster.run("echo kept >/shared/data-sets/note")
    cluster.wait_for(cluster.sbatch("ana", "touch ~/began; sleep 900", "-D/shared/data-sets", "-o/dev/null"), "RUNNING")
    eventually(lambda: cluster.run("rm /shared/home/ana/began", status=None).returncode == 0, 120)
    refusal = cluster.gpuyard("storage", "apply", status=2, storage_shares=[HOMES]).stderr
    assert "gpu: /shared/data-sets would be unmounted, and is in use by " in refusal and "ana (" in refusal
    cluster.cancel_all()

    done = cluster.gpuyard("storage", "apply", storage_shares=[HOMES]).stdout
    assert "- gpu: unmount /shared/data-sets" in done and PROVEN in done
    assert cluster.out("findmnt -rnt nfs4 -o TARGET", "gpu").split() == cluster.wanted_mounts("gpu") == ["/shared/home"]
    assert "shared/data" not in cluster.out("exportfs -s") + cluster.out("systemctl cat slurmd gpuyard-mounts", "gpu")
    assert cluster.out("cat /shared/data-sets/note") == "kept"


@pytest.mark.usefixtures("built")
def test_an_existing_export_is_mounted_and_a_second_run_changes_nothing(machines):
    machines.run("mkdir -p /srv/nas && echo theirs >/srv/nas/note")
    machines.run("echo '/srv/nas 192.0.2.0/24(ro,no_subtree_check)' >/etc/exports && exportfs -r")
    shares = [HOMES, {"path": "/nas", "source": f"{ADDRESSES['head']}:/srv/nas", "options": "noatime"}]
    machines.gpuyard("storage", "apply", storage_shares=shares)
    assert [machines.out("cat /nas/note", name) for name in ADDRESSES] == ["theirs", "theirs"]
    assert not changed_hosts(machines.gpuyard("apply", storage_shares=shares).stdout)
