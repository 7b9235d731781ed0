"""The image of a bare lab machine, made from Debian's archive with no container registry."""

import hashlib
import shlex
import subprocess

import docker

from ..core.errors import Failure
from ..paths import PROJECT
from . import host

_RECIPE = PROJECT / "molecule/image"
_DRIVER = PROJECT / "molecule/driver"
_KEYRING = "/usr/share/keyrings/debian-archive-keyring.gpg"
_REPOSITORY = "gpuyard-lab"


def _tag() -> str:
    digest = hashlib.sha256()
    for path in sorted([*_RECIPE.rglob("*"), *_DRIVER.rglob("*")]):
        if path.is_file() and path.suffix not in (".pyc", ".md"):
            digest.update(bytes(path.relative_to(PROJECT)) + b"\0" + path.read_bytes())
    return digest.hexdigest()[:12]


def bootstrap(client: docker.DockerClient, name: str, *options: str) -> None:
    """Make an image of Debian 13, with these options for mmdebstrap."""
    host.install({"mmdebstrap": "mmdebstrap", _KEYRING: "debian-archive-keyring"})
    command = ["mmdebstrap", "--components=main,contrib", f"--keyring={_KEYRING}", *options, "trixie"]
    host.STATE.mkdir(parents=True, exist_ok=True)
    archive, log = host.STATE / "image.tar", host.STATE / "image.log"
    try:
        with archive.open("wb") as tar, log.open("w") as messages:
            if subprocess.run(host.as_root(command), stdout=tar, stderr=messages).returncode:
                raise Failure(f"The image did not build. The end of {log}:\n{log.read_text()[-2000:]}")
        repository, tag = name.split(":")
        client.api.import_image_from_file(str(archive), repository=repository, tag=tag)
    finally:
        archive.unlink()


def ensure(client: docker.DockerClient) -> str:
    """The image's name. It is built when its recipe has changed."""
    name = f"{_REPOSITORY}:{_tag()}"
    if not client.images.list(name):
        tools = {"apt-ftparchive": "apt-utils", "make": "make", "cc": "gcc", "/usr/include/stdio.h": "libc6-dev"}
        host.install(tools | {"mmdebstrap": "mmdebstrap"})
        host.say("Building the lab's image from Debian 13 (a minute or two, once)")
        base = [line for line in (_RECIPE / "base.txt").read_text().splitlines() if not line.startswith("#")]
        hook = f'APT_CONFIG="$MMDEBSTRAP_APT_CONFIG" sh {shlex.quote(str(_RECIPE / "customize.sh"))} "$1"'
        bootstrap(client, name, "--variant=apt", f"--include={','.join(base)}", f"--customize-hook={hook}")
    return name
