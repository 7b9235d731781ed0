"""What the lab needs from the machine that it runs on: a folder, some packages and a Docker engine."""

import os
import shutil
import subprocess
import sys
import time
from pathlib import Path

import docker
from docker.errors import DockerException

from ..core.errors import Failure

STATE = Path(os.environ.get("XDG_STATE_HOME") or Path.home() / ".local/state") / "gpuyard/lab"
# An engine that we start leaves the host's firewall and routing alone.
_ENGINE = ["dockerd", "--iptables=false", "--ip-forward=false", "--ip-masq=false", "--bridge=none"]


def say(message: str) -> None:
    print(f"==> {message}", file=sys.stderr, flush=True)


def as_root(command: list[str]) -> list[str]:
    return command if os.geteuid() == 0 else ["sudo", *command]


def install(packages: dict[str, str]) -> None:
    """Install the Debian packages (values) whose program or file (keys) is missing."""
    path = os.environ.get("PATH", "") + ":/usr/sbin"
    missing = sorted(
        {
            name
            for key, name in packages.items()
            if not (Path(key).exists() if "/" in key else shutil.which(key, path=path))
        }
    )
    if not missing:
        return
    if not shutil.which("apt-get"):
        raise Failure(f"The lab needs what Debian packages as {', '.join(missing)}. Install that and run this again.")
    say(f"Installing with apt: {', '.join(missing)}")
    apt = as_root(["env", "DEBIAN_FRONTEND=noninteractive", "apt-get", "-qq"])
    subprocess.run([*apt, "update"], check=False)  # one dead source must not stop the others
    if subprocess.run([*apt, "install", "--no-install-recommends", *missing], stdout=subprocess.DEVNULL).returncode:
        raise Failure(f"apt could not install {', '.join(missing)}; its message is above.")


def running_engine() -> docker.DockerClient | None:
    try:
        return docker.from_env(timeout=600)
    except DockerException as error:
        if "Permission denied" in str(error):
            raise Failure("Docker runs here, but you may not use it. Join the docker group, or use sudo.") from error
        return None


def engine() -> docker.DockerClient:
    """The engine that already runs, as it is; otherwise one is installed and started."""
    if client := running_engine():
        return client
    install({"dockerd": "docker.io"})
    if client := running_engine():
        return client
    STATE.mkdir(parents=True, exist_ok=True)
    log = STATE / "dockerd.log"
    say(f"Starting a Docker engine (log: {log})")
    with log.open("w") as output:
        daemon = subprocess.Popen(
            as_root(_ENGINE), stdin=subprocess.DEVNULL, stdout=output, stderr=output, start_new_session=True
        )
    deadline = time.monotonic() + 120
    while daemon.poll() is None and time.monotonic() < deadline:
        if client := running_engine():
            return client
        time.sleep(0.5)
    raise Failure(f"The Docker engine did not start. The end of {log}:\n{log.read_text()[-1000:]}")
