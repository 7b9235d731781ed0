"""Bringing the lab's bare machines up, running commands on them, and taking them down."""

import shlex
import subprocess
import sys
from pathlib import Path

import docker

from ..core.errors import Failure
from . import host, image, machines, site

_AUTHORIZE = 'mkdir -p ~/.ssh && echo "$1" >~/.ssh/authorized_keys && cat /etc/ssh/ssh_host_ed25519_key.pub'
# libnvidia-container needs two flags on the simulated driver. It binds only device files of major 195, which the lab
# avoids so that a real GPU stays out of reach; enroot shows containers /dev in any case. And after a pivot it could
# not mount /proc, parts of which the lab covers.
_TOOLKIT_SHIM = """#!/bin/sh
for word; do shift; set -- "$@" "$word"; [ "$word" != configure ] || set -- "$@" --no-devbind; done
exec /usr/bin/nvidia-container-cli --no-pivot "$@"
"""
_WRAP = 'printf %s "$1" | install /dev/stdin /usr/local/bin/nvidia-container-cli'


def create(full: bool, more: int = 0) -> Path:
    """Start the machines that are not running, and return the lab's site."""
    toolkit = any(each.name.startswith("libnvidia-container-tools") for each in site.given_packages())
    host.install({"ssh": "openssh-client", "docker": "docker.io"})
    host.install({"docker": "docker-cli"})  # Debian 13 has the client apart
    client = host.engine()
    existing = machines.containers(client)
    if not existing:
        site.remove()
    everyone = machines.describe(client, more)
    wanted = [each for each in everyone if full or each.name in machines.SMALL or each.name in existing]
    for machine in wanted:
        if machine.name not in existing:
            existing[machine.name] = machines.create(client, image.ensure(client), machine, everyone)
    host.say(f"Starting {', '.join(each.name for each in wanted)}")
    for machine in wanted:
        existing[machine.name].start()
    known = []
    for machine in wanted:
        container = existing[machine.name]
        machines.wait_for_ssh(machine, container)
        result = container.exec_run(["sh", "-c", _AUTHORIZE, "sh", site.public_key()], user="admin")
        if result.exit_code or not isinstance(result.output, bytes):
            raise Failure(f"{machine.name}: could not add the admin's ssh key: {result.output!r}")
        if toolkit:
            container.exec_run(["sh", "-c", _WRAP, "sh", _TOOLKIT_SHIM])
        known.append(f"{machine.address} {result.output.decode()}")
    site.KNOWN_HOSTS.write_text("".join(known))
    return site.write(wanted)


def _running() -> docker.DockerClient:
    client = host.running_engine()
    if client is None or not machines.containers(client):
        raise Failure("No lab is running. Start one with `gpuyard lab up`.")
    return client


def running_site() -> Path:
    _running()
    return site.SITE


def execute(name: str, user: str, command: list[str]) -> int:
    """Run a command in a login of that user; each word arrives as it is."""
    container = machines.find(_running(), name)
    terminal = ["-t"] if sys.stdin.isatty() and sys.stdout.isatty() else []
    login = ["su", "--login", user, "--session-command", f"exec {shlex.join(command)}"]
    return subprocess.run(["docker", "exec", "-i", *terminal, str(container.name), *login]).returncode


def destroy() -> None:
    if client := host.running_engine():
        machines.remove_all(client)
    site.remove()
