"""Two QEMU machines as a site: `head`, the controller and file server, and `gpu`, with two simulated A100s.

They reach only each other, and the tests reach their ssh through loopback."""

import json
import os
import shlex
import shutil
import signal
import socket
import subprocess
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

import vmdisk
import yaml
from support import Site, eventually

from gpuyard.control.site import write_new_site
from gpuyard.lab import host
from gpuyard.lab.site import KEY, USERS, public_key

FOLDER = host.STATE / "vms"
ADDRESSES = {"head": "192.0.2.1", "gpu": "192.0.2.2"}
HOMES = {"path": "/shared/home", "homes": True}
SHARES = [HOMES, {"path": "/shared/data-sets", "read_only": True}]
LAYOUT = [{"devices": [1], "mig-enabled": True, "mig-devices": {"3g.20gb": 2}}]
QEMU = ["qemu-system-x86_64", "-nodefaults", "-display", "none"]
# Without random addresses, the emulator can reuse the code that it has translated.
FASTER = "norandmaps mitigations=off cryptomgr.notests init_on_alloc=0 apparmor=0 audit=0 nowatchdog"
KERNEL_OPTIONS = f"console=ttyS0 panic=-1 quiet {FASTER}"
SSH_OPTIONS = [
    *("-o", f"UserKnownHostsFile={FOLDER / 'known_hosts'}", "-o", "StrictHostKeyChecking=accept-new"),
    *("-o", "IdentitiesOnly=yes", "-o", "BatchMode=yes", "-o", "ConnectTimeout=60", "-o", "LogLevel=ERROR"),
]


def _accelerator(disk):
    """KVM only if the kernel really boots on it: /dev/kvm can exist in a virtual machine that cannot nest."""
    kvm = ["-accel", "kvm", "-cpu", "host"]
    trial = [*QEMU, *kvm, "-no-reboot", "-serial", "stdio", "-kernel", disk / "kernel", "-append", KERNEL_OPTIONS]
    with suppress(subprocess.TimeoutExpired):
        console = subprocess.run(trial, stdin=subprocess.DEVNULL, capture_output=True, timeout=10).stdout
        if b"Unable to mount root" in console:
            return kvm
    return ["-accel", "tcg,thread=multi"]


def _free_ports(kind):
    with ExitStack() as stack:
        sockets = {name: stack.enter_context(socket.socket(type=kind)) for name in ADDRESSES}
        for each in sockets.values():
            each.bind(("127.0.0.1", 0))
        return {name: each.getsockname()[1] for name, each in sockets.items()}


def _boot(name, disk, accelerator, ssh_port, cable):
    number = list(ADDRESSES).index(name)
    other = next(each for each in cable if each != name)
    given = f"LAB_NAME={name} LAB_ADDRESS={ADDRESSES[name]} LAB_KEY={public_key().split()[1]}"
    given += f" LAB_GPUS={'a100,a100' if name == 'gpu' else ''}"
    options = [
        ("-smp", "2"),
        ("-m", "3G"),
        ("-kernel", disk / "kernel"),
        ("-initrd", disk / "initrd"),
        ("-append", f"{KERNEL_OPTIONS} {given}"),
        ("-drive", f"file={disk / 'disk'},format=raw,if=virtio,snapshot=on"),  # changes last until QEMU ends
        ("-netdev", f"user,id=admin,restrict=on,ipv6=off,hostfwd=tcp:127.0.0.1:{ssh_port}-:22"),
        ("-device", "virtio-net-pci,netdev=admin,romfile="),
        ("-netdev", f"socket,id=lab,udp=127.0.0.1:{cable[other]},localaddr=127.0.0.1:{cable[name]}"),
        ("-device", f"virtio-net-pci,netdev=lab,mac=52:54:00:00:01:0{number},romfile="),
        ("-serial", f"file:{name}.console"),
        ("-monitor", f"unix:{FOLDER / name}.monitor,server=on,wait=off"),
        ("-pidfile", FOLDER / f"{name}.pid"),
    ]
    words = [word for pair in options for word in pair]
    subprocess.run([*QEMU, *accelerator, *words, "-daemonize"], cwd=FOLDER, check=True)


def _write_site(folder, ports):
    write_new_site(folder)

    def entry(name):
        return {"ansible_host": "127.0.0.1", "ansible_port": ports[name], "slurm_node_address": ADDRESSES[name]}

    inventory = {
        "controller": {"hosts": {"head": entry("head")}},
        "compute": {"hosts": {"gpu": entry("gpu") | {"nvidia_mig_layout": LAYOUT}}},
    }
    settings = {
        "ansible_user": "admin",
        "ansible_ssh_private_key_file": str(KEY),
        "ansible_ssh_common_args": shlex.join(SSH_OPTIONS),
        "ansible_timeout": 120,
        "users_accounts": [{"name": name, "uid": uid, "ssh_keys": [public_key()]} for name, uid in USERS.items()],
        "storage_server": "head",
        "storage_shares": SHARES,
        "access_mode": "enforce",
        "slurm_settings": {"MessageTimeout": 60, "BatchStartTimeout": 60},  # for emulation
        # The containers cover these.
        **dict.fromkeys(
            ["docker_manage", "enroot_install", "pyxis_install", "nvidia_container_toolkit_install"], False
        ),
    }
    (folder / "hosts.yml").write_text(yaml.safe_dump(inventory))
    (folder / "group_vars/all.yml").write_text(yaml.safe_dump(settings))


def _pid(name):
    """Of our QEMU, if it runs."""
    with suppress(OSError, ValueError):
        pid = int((FOLDER / f"{name}.pid").read_text())
        if str(FOLDER) in Path(f"/proc/{pid}/cmdline").read_text():
            return pid
    return None


def monitor(name, command):
    with socket.socket(socket.AF_UNIX) as line:
        line.settimeout(60)
        line.connect(f"{FOLDER / name}.monitor")
        line.sendall(f"{command}\n".encode())
        heard = b""
        while heard.count(b"(qemu)") < 2:
            heard += (part := line.recv(4096))
            assert part, f"the QEMU of {name} has ended"


def console(name):
    return (FOLDER / f"{name}.console").read_text(errors="replace")


def pause():
    for name in filter(_pid, ADDRESSES):
        monitor(name, "stop")


def remove():
    for pid in filter(None, map(_pid, ADDRESSES)):
        os.kill(pid, signal.SIGTERM)
    eventually(lambda: not any(map(_pid, ADDRESSES)))
    if FOLDER.exists():
        shutil.rmtree(FOLDER)


def start(resume):
    """Bare machines; or, with `resume`, those that an earlier run left paused."""
    if resume and all(map(_pid, ADDRESSES)):
        for name in ADDRESSES:
            monitor(name, "cont")
    else:
        host.install({QEMU[0]: "qemu-system-x86", "ssh": "openssh-client"})
        disk = vmdisk.ensure()
        remove()
        FOLDER.mkdir()
        ports, cable, accelerator = _free_ports(socket.SOCK_STREAM), _free_ports(socket.SOCK_DGRAM), _accelerator(disk)
        host.say(f"Booting {', '.join(ADDRESSES)} with {accelerator[1]}")
        _write_site(FOLDER / "site", ports)
        for name in ADDRESSES:
            _boot(name, disk, accelerator, ports[name], cable)
    site = VirtualSite()
    for name in ADDRESSES:
        site.wait_for_ssh(name)
    return site


class VirtualSite(Site):
    def __init__(self):
        self.folder, self.controller, self.compute = FOLDER / "site", "head", ["gpu"]
        groups = yaml.safe_load((self.folder / "hosts.yml").read_text()).values()
        self.ports = {name: entry["ansible_port"] for group in groups for name, entry in group["hosts"].items()}

    def login(self, user, name, text, shared=False):
        """The command line of a login. A shared one is kept open, since logging in is slow under emulation."""
        path = f"{FOLDER / name}.ssh" if shared else "none"
        sharing = ["-S", path, "-o", "ControlMaster=auto", "-o", "ControlPersist=60", "-o", "ServerAliveInterval=20"]
        return ["ssh", "-i", KEY, *SSH_OPTIONS, *sharing, "-p", str(self.ports[name]), f"{user}@127.0.0.1", text]

    def _call(self, command, status):
        done = subprocess.run(command, stdin=subprocess.DEVNULL, capture_output=True, text=True, timeout=600)
        assert status in (None, done.returncode), f"{command[-1]}: exit {done.returncode}\n{done.stdout}\n{done.stderr}"
        return done

    def run(self, command, host=None, user=None, status=0):
        text = command if isinstance(command, str) else shlex.join(map(str, command))
        words = ["su", "--login", user, "--command", text] if user else ["sh", "-c", text]
        return self._call(self.login("admin", host or "head", shlex.join(["sudo", *words]), shared=True), status)

    def ssh(self, user, host, words):
        return self._call(self.login(user, host, shlex.join(words)), 0).stdout.strip()

    def wait_for(self, job, state, seconds=300):
        super().wait_for(job, state, seconds)

    def boot_id(self, name):
        """Empty while the machine does not answer."""
        return self._call(self.login("admin", name, "cat /proc/sys/kernel/random/boot_id"), None).stdout.strip()

    def wait_for_ssh(self, name, after=""):
        """`after` is the id of a boot that has to end first."""
        try:
            eventually(lambda: self.boot_id(name) not in ("", after), 400)
        except AssertionError as error:
            raise AssertionError(f"{name} did not boot. Its console ends:\n{console(name)[-3000:]}") from error

    @contextmanager
    def rebooting(self, name):
        """The body runs between the shutdown and the next boot."""
        before, restarts = self.boot_id(name), console(name).count("Restarting system")
        self.run("systemctl reboot", name, status=None)
        eventually(lambda: console(name).count("Restarting system") > restarts, 400)
        monitor(name, "stop")
        try:
            yield
        finally:
            monitor(name, "cont")
        self.wait_for_ssh(name, after=before)

    def wanted_mounts(self, name):
        return json.loads(self.out("cat /etc/gpuyard/mounts.json", name))
