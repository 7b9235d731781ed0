"""PyTorch for `gpuyard evaluate` in the closed lab: Debian's CPU build, as a `docker save` file in the shared home."""

import shlex
import subprocess

from ..core.errors import Failure
from . import host, image, machines

FILE = "/home/pytorch.tar"
_IMAGE = f"{machines.NAME}-pytorch:trixie"
_PACKAGES = "python3-torch,python3-sklearn,libopenblas0-pthread"
# Debian's PyTorch has no libuv, and torchrun has no setting that does without it.
_NO_LIBUV = """
_init = TCPStore.__init__
TCPStore.__init__ = lambda self, *words, **named: _init(self, *words, **named | {"use_libuv": False})
"""
_HOOK = f'echo {shlex.quote(_NO_LIBUV)} >>"$1"/usr/lib/python3/dist-packages/torch/distributed/__init__.py'


def provide() -> None:
    client = host.engine()
    controller = machines.find(client, "ws1")
    if controller.exec_run(["test", "-e", FILE]).exit_code == 0:
        return
    if not client.images.list(_IMAGE):
        host.say("Building an image with Debian's PyTorch (a minute or two, once)")
        image.bootstrap(client, _IMAGE, "--variant=essential", f"--include={_PACKAGES}", f"--customize-hook={_HOOK}")
    store = ["docker", "exec", "-i", str(controller.name), "sh", "-c", 'cat >"$0.part"', FILE]
    with subprocess.Popen(["docker", "save", _IMAGE], stdout=subprocess.PIPE) as saving:
        stored = subprocess.run(store, stdin=saving.stdout)
    if saving.returncode or stored.returncode or controller.exec_run(["mv", f"{FILE}.part", FILE]).exit_code:
        raise Failure(f"{FILE} could not be written in the lab. Is the disk full?")
