"""The virtual machines' disk: the lab's image, with Debian's kernel and the roles' packages. It is built natively."""

import hashlib
import os
import shutil
import subprocess
import tempfile
from pathlib import Path

from gpuyard.lab import host, image

GUEST = Path(__file__).parent / "vm/guest"
KEYRING = "/usr/share/keyrings/debian-archive-keyring.gpg"
# As root, to keep the files' owners. Without /.dockerenv, systemd knows that it is in no container.
PACK = """
trap 'rm -rf tree' EXIT
mkdir tree && tar -x --numeric-owner -C tree && rm tree/.dockerenv
cp tree/boot/kernel tree/boot/initrd .
mkfs.ext4 -q -d tree -E lazy_itable_init=0 disk 12G
chown "$1" kernel initrd disk
"""


def ensure():
    """The folder that holds `kernel`, `initrd` and `disk`. They are built when their recipe has changed."""
    host.install(
        {"docker": "docker.io", "mmdebstrap": "mmdebstrap", "mkfs.ext4": "e2fsprogs", KEYRING: "debian-archive-keyring"}
    )
    host.install({"docker": "docker-cli"})
    client = host.engine()
    base = image.ensure(client)
    recipe = b"".join(path.read_bytes() for path in sorted([Path(__file__), *GUEST.iterdir()]))
    folder = host.STATE / f"vm-disk-{hashlib.sha256(base.encode() + recipe).hexdigest()[:12]}"
    if not folder.exists():
        for old in host.STATE.glob("vm-disk-*"):
            shutil.rmtree(old)
        host.say("Building the virtual machines' disk (a minute or two, once)")
        host.STATE.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=host.STATE) as scratch:
            _build(client, base, Path(scratch)).rename(folder)
    return folder


def _build(client, base, scratch):
    shutil.copytree(GUEST, scratch / "guest")
    fetch = ["mmdebstrap", "--quiet", "--variant=extract", f"--keyring={KEYRING}", "--include=linux-image-amd64"]
    with (scratch / "kernel.tar").open("wb") as archive:
        subprocess.run(host.as_root([*fetch, "trixie"]), stdout=archive, check=True)
    container = client.containers.run(
        base, ["sh", "/given/guest/prepare.sh"], volumes=[f"{scratch}:/given:ro"], network_mode="none", detach=True
    )
    try:
        assert container.wait()["StatusCode"] == 0, container.logs(tail=30).decode(errors="replace")
        (built := scratch / "built").mkdir()
        with subprocess.Popen(["docker", "export", container.id], stdout=subprocess.PIPE) as export:
            pack = host.as_root(["sh", "-ec", PACK, "sh", str(os.getuid())])
            subprocess.run(pack, stdin=export.stdout, cwd=built, check=True)
        assert export.returncode == 0
    finally:
        container.remove(force=True)
    return built
