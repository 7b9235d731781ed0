"""Two QEMU machines: `head`, the controller and file server, and `gpu`, with two simulated A100s.

They reach only each other, and the tests reach their ssh through loopback."""

import os
import shutil
import signal
import socket
import subprocess
from contextlib import ExitStack, suppress
from functools import cache
from pathlib import Path

import vmdisk
from support import eventually

from gpuyard.lab import host
from gpuyard.lab.site import public_key

ADDRESSES = {"head": "192.0.2.1", "gpu": "192.0.2.2"}
QEMU = ["qemu-system-x86_64", "-nodefaults", "-display", "none"]
# Without random addresses, the emulator can reuse the code that it has translated.
FASTER = "norandmaps mitigations=off cryptomgr.notests init_on_alloc=0 apparmor=0 audit=0 nowatchdog"
FASTER += " systemd.condition_needs_update=0"
KERNEL_OPTIONS = f"console=ttyS0 panic=-1 quiet {FASTER}"


@cache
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


class Machines:
    """The pair for one release of Slurm."""

    names, gpus = tuple(ADDRESSES), "a100,a100"
    hardware, kernel_options = (), ""  # more words for QEMU, and for the kernel

    def __init__(self, release):
        self.release, self.folder = release, host.STATE / f"vms-{release}"

    def _pid(self, name):
        """Of our QEMU, if it runs."""
        with suppress(OSError, ValueError):
            pid = int((self.folder / f"{name}.pid").read_text())
            if str(self.folder) in Path(f"/proc/{pid}/cmdline").read_text():
                return pid
        return None

    def exist(self):
        return all(map(self._pid, self.names))

    def create(self):
        """Boots bare machines, and returns the port of each one's ssh."""
        host.install({QEMU[0]: "qemu-system-x86", "ssh": "openssh-client"})
        disk = vmdisk.ensure(self.release)
        self.remove()
        self.folder.mkdir()
        ports, cable, accelerator = _free_ports(socket.SOCK_STREAM), _free_ports(socket.SOCK_DGRAM), _accelerator(disk)
        host.say(f"Booting {', '.join(self.names)} with {accelerator[1]}")
        for name in self.names:
            self._boot(name, disk, accelerator, ports[name], cable)
        return ports

    def _boot(self, name, disk, accelerator, ssh_port, cable):
        number = list(ADDRESSES).index(name)
        other = next(each for each in cable if each != name)
        given = f"LAB_NAME={name} LAB_ADDRESS={ADDRESSES[name]} LAB_KEY={public_key().split()[1]}"
        given += f" LAB_GPUS={self.gpus if name == 'gpu' else ''} {self.kernel_options}"
        options = [
            ("-smp", "2"),
            ("-m", "3G"),
            ("-rtc", "clock=vm"),  # else a machine that boots after a pause would be ahead of the other
            ("-kernel", disk / "kernel"),
            ("-initrd", disk / "initrd"),
            ("-append", f"{KERNEL_OPTIONS} {given}"),
            ("-drive", f"file={disk / 'disk'},format=raw,if=virtio,snapshot=on"),  # changes last until QEMU ends
            ("-netdev", f"user,id=admin,restrict=on,ipv6=off,hostfwd=tcp:127.0.0.1:{ssh_port}-:22"),
            ("-device", "virtio-net-pci,netdev=admin,romfile="),
            ("-netdev", f"socket,id=lab,udp=127.0.0.1:{cable[other]},localaddr=127.0.0.1:{cable[name]}"),
            ("-device", f"virtio-net-pci,netdev=lab,mac=52:54:00:00:01:0{number},romfile="),
            ("-serial", f"file:{name}.console"),
            ("-monitor", f"unix:{self.folder / name}.monitor,server=on,wait=off"),
            ("-pidfile", self.folder / f"{name}.pid"),
        ]
        words = [word for pair in options for word in pair]
        subprocess.run([*QEMU, *accelerator, *self.hardware, *words, "-daemonize"], cwd=self.folder, check=True)

    def monitor(self, command, *names):
        """One of QEMU's own commands, by default for both machines."""
        for name in names or filter(self._pid, ADDRESSES):
            with socket.socket(socket.AF_UNIX) as line:
                line.settimeout(120)
                line.connect(f"{self.folder / name}.monitor")
                line.sendall(f"{command}\n".encode())
                heard = b""
                while heard.count(b"(qemu)") < 2:
                    heard += (part := line.recv(4096))
                    assert part, f"the QEMU of {name} has ended"
            assert b"Error" not in heard, heard[-300:]

    def console(self, name):
        return (self.folder / f"{name}.console").read_text(errors="replace")

    def remove(self):
        for pid in filter(None, map(self._pid, ADDRESSES)):
            os.kill(pid, signal.SIGTERM)
        eventually(lambda: not any(map(self._pid, ADDRESSES)))
        if self.folder.exists():
            shutil.rmtree(self.folder)
