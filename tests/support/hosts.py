"""The computers that a test's servers run on: this one, or network namespaces that lead nowhere else."""

import ctypes
import os
import shutil
import subprocess
from contextlib import ExitStack
from pathlib import Path
from typing import NamedTuple

_OFFICE, _FIELD = "192.0.2", "198.51.100"
"""Two ranges that are set aside for examples: one for the cluster, and one for relays and phones."""


class Host(NamedTuple):
    address: str = "127.0.0.1"
    runner: tuple[str, ...] = ()
    """The start of a command that runs there."""
    link: str = ""


class Loopback:
    office = field = "127.0.0.1"
    """The test's own addresses."""

    def new_host(self):
        return Host()


class Namespaces(ExitStack):
    """For the length of the block, this thread and all that it starts are on a host of their own."""

    office, field = f"{_OFFICE}.1", f"{_FIELD}.1"

    def __enter__(self):
        self._count = 0
        with ExitStack() as undo:
            undo.push(self)
            hub = self._new_namespace()
            self.callback(_move_to, self.enter_context(Path("/proc/thread-self/ns/net").open()))
            with Path("/run/netns", hub).open() as file:
                _move_to(file)
            for bridge, address in [("office", self.office), ("field", self.field)]:
                _ip(f"link add {bridge} up type bridge", f"address add {address}/24 dev {bridge}")
            undo.pop_all()
        return self

    def new_host(self):
        name, number = self._new_namespace(), self._count
        for bridge, network in [("office", _OFFICE), ("field", _FIELD)]:
            _ip(f"link add {bridge}{number} up master {bridge} type veth peer name {bridge} netns {name}")
            _ip(
                f"-n {name} address add {network}.{number}/24 dev {bridge}", f"-n {name} link set {bridge} up"
            )
        return Host(f"{_OFFICE}.{number}", ("ip", "netns", "exec", name), f"office{number}")

    def cut_off(self, host):
        """Its packets to the cluster vanish without an error. It still reaches the relays and phones."""
        _ip(f"link set {host.link} nomaster")

    def heal(self, host):
        _ip(f"link set {host.link} master office")

    def _new_namespace(self):
        self._count += 1
        _ip(f"netns add {(name := f'vedette-{os.getpid()}-{self._count}')}")
        self.callback(_ip, f"netns delete {name}")
        _ip(f"-n {name} link set lo up")
        return name


def missing_namespaces():
    if not shutil.which("ip"):
        return "not installed: iproute2"
    return os.geteuid() != 0 and "only root can make network namespaces"


def _ip(*commands):
    for command in commands:
        subprocess.run(["ip", *command.split()], check=True)


def _move_to(namespace):
    if ctypes.CDLL(None, use_errno=True).setns(namespace.fileno(), 0):
        raise OSError(ctypes.get_errno(), "The thread can't change its network namespace.")
