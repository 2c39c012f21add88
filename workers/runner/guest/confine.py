"""Gives a fork its own namespaces. bubblewrap can do that only for a program that it starts."""

from __future__ import annotations

import ctypes
import fcntl
import os
import socket
import struct
from typing import Any

_NEW_MOUNTS, _NEW_UTS, _NEW_IPC, _NEW_PIDS, _NEW_NETWORK = (1 << n for n in (17, 26, 27, 29, 30))
_READ_ONLY, _NO_SUID, _NO_DEVICES, _NO_EXEC, _REMOUNT = 1, 2, 4, 8, 32
_BIND, _RECURSIVE, _PRIVATE = 1 << 12, 1 << 14, 1 << 18
_SET_DUMPABLE, _DROP_BOUND, _SET_SUBREAPER, _NO_NEW_PRIVILEGES = 4, 24, 36, 38
_CAPABILITY_VERSION = 0x20080522
_SET_INTERFACE_FLAGS, _INTERFACE_UP = 0x8914, 1
# Root can write these with no capability at all.
_KERNEL_CONTROLS = ("/proc/sys", "/proc/sysrq-trigger", "/proc/irq", "/proc/bus")

_libc = ctypes.CDLL(None, use_errno=True)


def enter(plan: dict[str, Any]) -> None:
    """Return in the first process of new namespaces, with no capability left."""
    network = 0 if plan["network"] else _NEW_NETWORK
    _check(_libc.unshare(_NEW_MOUNTS | _NEW_UTS | _NEW_IPC | _NEW_PIDS | network), "unshare")
    if child := os.fork():
        os.closerange(3, 1024)
        os.waitpid(child, 0)
        os._exit(0)
    _mount(None, "/", None, _RECURSIVE | _PRIVATE)
    _bind_all(plan["binds"])
    _mount("tmpfs", "/dev/shm", "tmpfs", _NO_SUID | _NO_DEVICES, f"size={plan['shared_memory']}")
    for folder in plan["hidden"]:
        _mount("tmpfs", folder, "tmpfs", _READ_ONLY)
    _mount_proc()
    if network:
        with socket.socket() as any_socket:
            request = struct.pack("16sH22x", b"lo", _INTERFACE_UP)
            fcntl.ioctl(any_socket, _SET_INTERFACE_FLAGS, request)
    _drop_capabilities()


def adopt_orphans() -> None:
    if hasattr(_libc, "prctl"):
        _prctl(_SET_SUBREAPER, 1)


def set_inspectable(allowed: bool) -> None:
    """Whether processes of the same user may trace this one or open its descriptors."""
    if hasattr(_libc, "prctl"):
        _prctl(_SET_DUMPABLE, allowed)


def _bind_all(binds: list[list[str]]) -> None:
    # One mount can cover the source of the next, so all are opened first.
    sources = [os.open(source, os.O_PATH) for source, _ in binds]
    for descriptor, (_, target) in zip(sources, binds):
        source = f"/proc/self/fd/{descriptor}"
        if not os.path.exists(target):
            os.makedirs(target if os.path.isdir(source) else os.path.dirname(target), exist_ok=True)
        if not os.path.exists(target):
            os.close(os.open(target, os.O_CREAT))
        _mount(source, target, None, _BIND | _RECURSIVE)
        os.close(descriptor)


def _mount_proc() -> None:
    flags = _NO_SUID | _NO_DEVICES | _NO_EXEC
    _mount("proc", "/proc", "proc", flags)
    for path in filter(os.path.exists, _KERNEL_CONTROLS):
        _mount(path, path, None, _BIND)
        _mount(None, path, None, _BIND | _REMOUNT | _READ_ONLY | flags)


def _drop_capabilities() -> None:
    _check(_prctl(_NO_NEW_PRIVILEGES, 1), "no_new_privs")
    _check(_prctl(_DROP_BOUND, 0), "dropping capabilities")
    for capability in range(1, 64):
        _prctl(_DROP_BOUND, capability)  # It fails only past the last that the kernel knows.
    header = (ctypes.c_uint32 * 2)(_CAPABILITY_VERSION, 0)
    _check(_libc.capset(header, (ctypes.c_uint32 * 6)()), "capset")


def _prctl(option: int, value: int) -> int:
    return int(_libc.prctl(option, *map(ctypes.c_ulong, (value, 0, 0, 0))))


def _mount(source: str | None, target: str, kind: str | None, flags: int, data: str = "") -> None:
    names = [None if name is None else os.fsencode(name) for name in (source, target, kind)]
    _check(_libc.mount(*names, ctypes.c_ulong(flags), data.encode() or None), f"mount {target}")


def _check(status: int, action: str) -> None:
    if status:
        number = ctypes.get_errno()
        raise OSError(number, f"{action}: {os.strerror(number)}")
