"""What containers cannot show: cgroup v2, the kernel's NFS and a real reboot.

With GPUYARD_VM_KEEP=1 the machines are paused at the end, and the next such run goes on with them."""

import os

import pytest
import vms


@pytest.fixture(scope="session")
def machines():
    keep = bool(os.environ.get("GPUYARD_VM_KEEP"))
    try:
        yield vms.start(resume=keep)
    finally:
        (vms.pause if keep else vms.remove)()


@pytest.fixture(scope="session")
def built(machines):
    """The output of the first `gpuyard apply`."""
    log = vms.FOLDER / "applied.log"
    if not log.exists():
        log.write_text(machines.gpuyard("apply").stdout)
    return log.read_text()


@pytest.fixture
def cluster(machines, built):
    yield machines
    machines.cancel_all()
