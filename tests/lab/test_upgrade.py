"""From Debian 13's Slurm to that of Debian's next release. With no way back, it runs last and removes the lab."""

import next_debian
import pytest
import standins
from live import running
from support import gpuyard
from workload import Workload

from gpuyard.core.slurm import releases

pytestmark = [pytest.mark.slow, pytest.mark.last]
ADD_SOURCE = "echo 'deb [trusted=yes] file:/srv/next ./' >/etc/apt/sources.list.d/next.list"


def download(lab, folder):
    for name in lab.hosts:  # other tests leave it behind, and the next release may not have it yet
        lab.run("dpkg --remove slurm-wlm-nvml-plugin", name)
    names = lab.out("dpkg-query --show --showformat='${db:Status-Status} ${Package}\\n' 'slurm*'").splitlines()
    names = [each.split()[1] for each in names if each.startswith("installed")]
    try:
        return next_debian.download("gpuyard-lab-ws1", names, folder)
    except next_debian.UnreachableError as error:
        pytest.skip(str(error))


def offer(lab, folder):
    next_debian.index(folder)
    for name in lab.hosts:
        lab.run(f"rm -rf /srv/next; {ADD_SOURCE}", name)
        standins.send(folder, name, "/srv/next")


def killed_at(task, lab, *arguments):
    said = []
    with running(lab, *arguments, ANSIBLE_DISPLAY_OK_HOSTS="1", ANSIBLE_DISPLAY_SKIPPED_HOSTS="1") as run:
        for line in run.stdout:
            said.append(line)
            if task in line:
                return
    pytest.fail("".join(said[-60:]))


def test_slurm_is_upgraded_under_jobs_and_an_unsupported_jump_is_refused(lab, tmp_path, request):
    def versions():
        return {releases.release(lab.out("slurmd --version", name)) for name in lab.hosts}

    def started(unit, name=None):
        return int(lab.out(f"systemctl show --value -p ExecMainStartTimestampMonotonic {unit}", name))

    old, packages = lab.out("slurmd --version"), download(lab, tmp_path / "apt")
    new = next(packages.glob("slurmd_*.deb")).name
    if releases.release(old) == releases.release(new) or releases.objection(old, new):
        pytest.skip(f"{old} and {next_debian.NAME}'s {new} are no supported pair")
    request.config.add_cleanup(lambda: gpuyard("lab", "down"))
    site_packages = lab.folder / "packages"
    for each in site_packages.glob("*.deb"):
        each.unlink()
    standins.enroot(site_packages)
    standins.pyxis(site_packages, old)
    standins.play(lab, "--tags=enroot,pyxis")
    work, untouched = Workload(lab, "dgx", "ws1", "ws5"), started("slurmctld")

    standins.deb(tmp_path / "far", "slurm-client", "26.11.0-1")
    offer(lab, tmp_path / "far")
    assert "Slurm 26.11 reads only the 3 releases before it" in lab.gpuyard("upgrade", "slurm", status=2).stderr
    offer(lab, packages)
    assert "ws5: its pyxis would stop working" in lab.gpuyard("upgrade", "slurm", status=2).stderr
    assert (versions(), started("slurmctld")) == ({releases.release(old)}, untouched)

    standins.pyxis(site_packages, new)
    killed_at("Start slurmdbd", lab, "upgrade", "slurm", "--limit=ws1,dgx")
    assert "run `gpuyard upgrade slurm`" in lab.gpuyard("apply", status=2).stderr
    done = lab.gpuyard("upgrade", "slurm")

    assert "ws5: proven by jobs" in done.stdout
    assert versions() == {releases.release(new)}
    assert started("slurmdbd") < started("slurmctld") < min(started("slurmd", name) for name in lab.hosts)
    assert len(list((lab.folder / "backups").glob("*.tar"))) == 1
    assert "--container-image" in lab.out("srun --help", "ws5")
    assert "gpuyard_" not in lab.out("scontrol show reservations")
    work.check()
    work.finish()
    assert "is the newest that apt offers" in lab.gpuyard("upgrade", "slurm").stderr
    lab.gpuyard("apply")
    proof = lab.gpuyard("verify", status=1)  # the stand-in for pyxis starts no container
    assert "dgx: proven by jobs: 6 x a100" in proof.stdout
    assert all("a container failed under pyxis" in line for line in proof.stderr.strip().splitlines())
    assert "titan_v" in lab.out("yard status", user="ana")
