"""From two bare machines to a cluster with shared homes and fenced GPUs, through a reboot and a power cut.

The order matters."""

import json
import shlex
import subprocess
import time

import images
import pytest
from support import changed_hosts, eventually
from vmdisk import RELEASES
from vms import ADDRESSES
from vmsite import HOMES, SHARES

# Shell, since Python starts slowly under emulation. An allowed file answers ENXIO: no driver is behind it.
PROBE = """for file in /dev/nvidia[0-9]* /dev/nvidia-caps/*; do
    [ -e $file ] && case $( (: <$file) 2>&1) in *"No such device"*) echo $file;; esac
done; true"""
PROVEN = "gpu: proven by jobs: "
SLICE, WHOLE = "--gres=gpu:a100_3g.20gb:1", "--gres=gpu:a100:1"
USE = "/usr/local/sbin/gpusim use"
on_one_release = pytest.mark.usefixtures("_newest")


@pytest.fixture
def _newest(machines):
    if machines.release != max(RELEASES):
        pytest.skip(f"shares do not depend on Slurm's release, so this runs on {max(RELEASES)} alone")


def opens(cluster, user):
    return set(cluster.ssh(user, "gpu", ["sh", "-c", PROBE]).split())


def written(cluster, path):
    """The words before `end` in a file of the shared homes, once it has that word."""

    def whole():
        words = cluster.run(f"cat /shared/home/{path}", status=None).stdout.split()
        return words if "end" in words else None

    return set(eventually(whole, 180)) - {"end"}


def start_probes(cluster, **asks):
    """By user: a job that holds its devices, and the files that it could open."""
    script = f"({PROBE}; echo end) >opened.$SLURM_JOB_ID; sleep 900"
    jobs = {user: cluster.sbatch(user, script, "--mem=100M", "--cpus-per-task=1", *ask) for user, ask in asks.items()}
    return {user: (job, written(cluster, f"{user}/opened.{job}")) for user, job in jobs.items()}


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
    """It leaves ana a job on the whole GPU, and ben one with none."""
    slices = [own for _, own in start_probes(cluster, ana=[SLICE], ben=[SLICE]).values()]
    wanted = offered(cluster, "slice")
    assert slices in (wanted, wanted[::-1]) and slices[0] != slices[1]
    cluster.cancel_all()
    # In this order: of two CPUs, the last is kept for the devices that are free.
    assert start_probes(cluster, ben=[])["ben"][1] == set()
    assert [start_probes(cluster, ana=[WHOLE])["ana"][1]] == offered(cluster, "whole")


def start_cron_probe(cluster):
    """cron starts it at the next full minute. The test need not wait for that."""
    cluster.run(["sh", "-c", 'rm -f cron.out; printf %s "$0" >probe.sh', PROBE], user="ben")
    line = "* * * * * ben (sh probe.sh; echo end) >cron.new; mv cron.new cron.out"
    cluster.run(f"echo '{line}' >/etc/cron.d/probe", "gpu")


def cron_opened(cluster):
    try:
        return written(cluster, "ben/cron.out")
    finally:
        cluster.run("rm /etc/cron.d/probe", "gpu")


def runs_of(cluster, job):
    return cluster.out(f"sacct -nXP --duplicates --starttime=now-1days --jobs={job} -o state").split("\n")


@on_one_release
def test_a_share_over_the_admins_home_is_refused_with_nothing_changed(machines):
    done = machines.gpuyard("storage", "apply", status=2, storage_shares=[{"path": "/home"}])
    assert "gpu: mounting /home would hide admin, and with it the home and ssh keys of admin" in done.stderr
    assert not changed_hosts(done.stdout)
    assert machines.ssh("admin", "gpu", ["findmnt", "-no", "FSTYPE", "--target", "/home/admin"]) == "ext4"


def test_apply_proves_every_gpu_and_slice_on_cgroup_v2(cluster, built):
    assert cluster.out("slurmd --version", "gpu").split()[-1].startswith(f"{cluster.release}.")
    assert cluster.out("stat -fc %T /sys/fs/cgroup", "gpu") == "cgroup2fs"
    (proof,) = (line.removeprefix(PROVEN) for line in built.splitlines() if line.startswith(PROVEN))
    assert set(proof.split(", ")) == {"1 x a100", "2 x a100_3g.20gb"}
    assert "gpu: a container ran under podman" in built


def test_a_job_opens_its_own_gpu_or_slice_ssh_and_cron_none_and_the_admin_all(cluster):
    start_cron_probe(cluster)
    assert opens(cluster, "ben") == set()
    assert opens(cluster, "admin") >= set().union(*offered(cluster, "whole"), *offered(cluster, "slice"))
    assert_confined(cluster)
    assert cron_opened(cluster) == set()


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


def test_ssh_joins_ones_own_job_and_ends_with_it(cluster):
    job, own = start_probes(cluster, ben=[SLICE])["ben"]
    assert own and opens(cluster, "ben") == own
    assert opens(cluster, "ana") == set()
    login = cluster.login("ben", "gpu", "setsid sleep 900 & cat /proc/self/cgroup; sleep 900")
    with subprocess.Popen(login, stdin=subprocess.DEVNULL, stdout=subprocess.PIPE, text=True) as session:
        try:
            assert "/step_extern/user/" in session.stdout.readline()
            cluster.run(["scancel", job])
            session.wait(180)
        finally:
            session.kill()
    eventually(lambda: not cluster.run("pgrep -u ben -x sleep", "gpu", status=None).stdout)
    eventually(lambda: not cluster.out("find /sys/fs/cgroup -name 'step_*'", "gpu"))


def test_the_agent_knows_a_jobs_device_its_peak_and_that_it_is_idle(cluster):
    job = cluster.sbatch("ana", f"{USE} --memory 700 --util 0", WHOLE, "--output=idle.out")
    eventually(lambda: "has not used its GPU" in cluster.run("cat idle.out", "gpu", "ana", None).stdout, 180)
    cluster.cancel_all()
    assert json.loads(cluster.out(["yard", "why", "--json", job], user="ana"))["use"]["peak_gpu_memory_mib"] == 700


def test_a_slice_used_by_hand_is_shown_and_a_job_gets_the_other(cluster):
    def given():
        return cluster.out(f"srun --quiet --time=5 {SLICE} {USE} --seconds 0", user="ana")

    def placeholders():
        return cluster.out("squeue --all --noheader --qos=gpuyard-by-hand --format=%A").split()

    first = given()
    cluster.run(f"systemd-run --collect --unit=by-hand --uid=ben -E CUDA_VISIBLE_DEVICES={first} {USE}", "gpu")
    try:
        eventually(lambda: "gpuyard_outside" in (node := cluster.out("scontrol show node gpu")) and first in node, 90)
        placed = placeholders()
        devices = json.loads(cluster.out("yard status --json", user="ana"))["devices"]
        shown = [(each["type"], each["state"], each["by_hand"]) for each in devices if each["by_hand"]]
        assert shown == [("a100_3g.20gb", "used by hand", ["ben"])]
        assert given() != first
        assert placeholders() == placed and len(placed) == 1  # the agent gives up one whose device it cannot tell
    finally:
        cluster.run("systemctl stop by-hand", "gpu")


def test_a_rootless_container_stays_in_its_job_and_opens_only_its_slice(cluster):
    images.build_box(cluster, "ana")
    script = f"{PROBE.replace('/dev/', '/node-dev/')}; echo; {PROBE}; echo end; sleep 900"
    flags = ["--runtime=podman", "--gpu=a100_3g.20gb", "--cpus=1", "--memory=512m", "-v", "/dev:/node-dev"]
    job = cluster.out(["yard", "run", "-d", *flags, "box", "sh", "-c", script], user="ana")
    eventually(lambda: cluster.run("pgrep -fx 'sleep 900'", "gpu", status=None).stdout, 180)
    whole_node, own = cluster.out(["yard", "logs", job], "gpu", "ana").split("\n\n")
    assert set(own.split()) - {"end"} in offered(cluster, "slice")
    assert whole_node.replace("/node-dev/", "/dev/").split() == own.split()[:-1]
    groups = cluster.out("ps -u ana -ww -o comm=,cgroup=", "gpu").splitlines()
    assert all("slurmstepd.scope/" in each for each in groups), groups
    cluster.cancel_all()
    assert cluster.run("pgrep -lu ana", "gpu", status=None).stdout == ""


def test_a_container_with_a_user_writes_to_the_nfs_home_and_can_be_entered_from_the_other_machine(cluster):
    images.build_box(cluster, "ana")
    flags = "-d --cpus=1 --memory=512m --gpu=a100_3g.20gb -u 1000:100 -p 8000:8000 -v ./box:/w -v kept:/app"
    job = cluster.out(f"yard run {flags} box httpd -f -p 8000 -h /w", user="ana")
    cluster.wait_for(job, "RUNNING")
    inside = f"id -u; cat /app/made; echo served >/w/index.html; {PROBE}"
    uid, seeded, *devices = cluster.out(["yard", "exec", job, "sh", "-c", inside], user="ana").split()
    assert (uid, seeded, set(devices) in offered(cluster, "slice")) == ("1000", "built", True)
    assert cluster.out("stat -c %U /shared/home/ana/box/index.html") == "ana"
    get = "busybox wget -q -O - 127.0.0.1:8000"
    assert [cluster.run(get, "gpu", user, None).stdout for user in ("ana", "ben")] == ["served\n", ""]
    (used,) = json.loads(cluster.out("yard stats --json", user="ana"))
    assert 0 < used["memory"] < used["memory_limit"] == 512 * 2**20
    assert cluster.out("yard share box", user="ana") == "lab/ana/box:latest"
    assert "lab/ana/box" in cluster.out("yard images --lab", "gpu", "ben")


def test_a_running_job_stays_confined_when_slurmd_and_systemd_reload(cluster):
    script = f"until [ -e go ]; do sleep 1; done; rm go; ({PROBE}; echo end) >later"
    job = cluster.sbatch("ana", script, WHOLE)
    eventually(lambda: cluster.run("pgrep -u ana -x sleep", "gpu", status=None).stdout, 120)
    cluster.run("systemctl daemon-reload; systemctl restart slurmd", "gpu")
    cluster.run("touch go", "gpu", "ana")
    cluster.wait_for(job, "COMPLETED")
    assert [written(cluster, "ana/later")] == offered(cluster, "whole")


@on_one_release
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
    start_cron_probe(cluster)
    assert opens(cluster, "ben") == set()
    assert_confined(cluster)
    assert opens(cluster, "ana") == offered(cluster, "whole")[0]
    assert cron_opened(cluster) == set()


def test_after_a_power_cut_a_batch_job_runs_again_a_waiting_one_runs_and_an_interactive_one_ends(cluster):
    again = f"({PROBE}; echo end) >again"
    batch = cluster.sbatch("ana", f'if [ "$SLURM_RESTART_COUNT" ]; then {again}; else sleep 900; fi', SLICE, "-c1")
    at_the_node = shlex.join(["srun", "--job-name=lost", "-c1", SLICE, "sleep", "900"])
    cluster.run(f"setsid {at_the_node} </dev/null >/dev/null 2>&1 &", "gpu", "ben")
    eventually(lambda: cluster.run("pgrep -cfx '(/usr/bin/)?sleep 900'", "gpu", status=None).stdout == "2\n", 120)
    lost, waiting = cluster.out("squeue --noheader --name=lost --format=%i"), cluster.sbatch("ben", "true", SLICE)
    time.sleep(7)  # Slurm saves its queue at most five seconds after a change
    cluster.cut_power()
    eventually(lambda: cluster.run("squeue --all --noheader && echo .", status=None).stdout == ".\n", 400)
    eventually(lambda: runs_of(cluster, batch)[1:] == runs_of(cluster, waiting) == ["COMPLETED"])
    assert runs_of(cluster, lost) == ["CANCELLED by 0"]
    slices = offered(cluster, "slice")
    assert len(slices) == 2 and written(cluster, "ana/again") in slices
    assert cluster.out("sinfo --noheader --partition=main --format=%T") == "idle"


@on_one_release
def test_a_share_in_use_stays(cluster):
    cluster.sbatch("ana", "sleep 900", "-D/shared/data-sets", "-o/dev/null")
    eventually(lambda: cluster.run("pgrep -u ana -x sleep", "gpu", status=None).stdout, 120)
    refusal = cluster.gpuyard("storage", "apply", status=2, storage_shares=[HOMES]).stderr
    assert "gpu: /shared/data-sets would be unmounted, and is in use by " in refusal and "ana (" in refusal


@on_one_release
def test_a_removed_share_keeps_its_files_an_existing_export_is_mounted_and_a_second_run_changes_nothing(cluster):
    cluster.run("echo kept >/shared/data-sets/note && mkdir -p /srv/nas && echo theirs >/srv/nas/note")
    cluster.run("echo '/srv/nas 192.0.2.0/24(ro,no_subtree_check)' >/etc/exports && exportfs -r")
    shares = [HOMES, {"path": "/nas", "source": f"{ADDRESSES['head']}:/srv/nas", "options": "noatime"}]
    done = cluster.gpuyard("storage", "apply", storage_shares=shares, verify_container=False).stdout
    assert "- gpu: unmount /shared/data-sets" in done and PROVEN in done
    mounted = cluster.out("findmnt -rnt nfs4 -o TARGET", "gpu").split()
    assert sorted(mounted) == sorted(cluster.wanted_mounts("gpu")) == ["/nas", "/shared/home"]
    assert "shared/data" not in cluster.out("exportfs -s") + cluster.out("systemctl cat slurmd gpuyard-mounts", "gpu")
    assert cluster.out("cat /shared/data-sets/note") == "kept"
    assert [cluster.out("cat /nas/note", name) for name in ADDRESSES] == ["theirs", "theirs"]
    assert not changed_hosts(cluster.gpuyard("apply", storage_shares=shares).stdout)
