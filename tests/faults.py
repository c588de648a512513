"""Run an action in a forked process, with a fault at its nth write, rename or unlink.

SQLite's own writes are reached as its test suite reaches them: by replacing the system calls of
its file layer. Python's are reached through audit events, and files that are written in Python.
"""

import _pyio
import _sqlite3
import builtins
import ctypes
import errno
import gc
import io
import multiprocessing
import os
import signal
import sys
from ctypes import CFUNCTYPE, c_char_p, c_int, c_int64, c_size_t, c_ssize_t, c_void_p

from fovea.errors import FoveaError

KINDS = ("kill", "ENOSPC", "EIO")
_WRITE = (c_ssize_t, c_int, c_void_p, c_size_t, c_int64)
_SYSTEM_CALLS = {  # with their results and arguments
    "pwrite": _WRITE,
    "pwrite64": _WRITE,
    "write": _WRITE[:-1],
    "ftruncate": (c_int, c_int, c_int64),
    "unlink": (c_int, c_char_p),
}
_TAKE_ROOM = {"pwrite", "pwrite64", "write", "open", "fsync", "save_file", "os.mkdir", "os.link"}
_EVENTS = {"os.mkdir", "os.link", "os.rename", "os.remove", "os.rmdir", "os.chmod"}


class _Vfs(ctypes.Structure):
    """sqlite3_vfs, as far as xGetSystemCall."""

    _fields_ = (
        ("sizes", c_int * 3),
        ("pointers", c_void_p * 16),
        ("set_call", CFUNCTYPE(c_int, c_void_p, c_char_p, c_void_p)),
        ("get_call", CFUNCTYPE(c_void_p, c_void_p, c_char_p)),
    )


class _Saboteur:
    def __init__(self, kind, point, passed):
        self._kind, self._point, self._passed = kind, point, passed
        self._callbacks = []  # which must outlive SQLite's use of them

    def error(self, operation):
        """The error of this operation, if it has one. A disk that has filled stays full."""
        number, self._passed.value = self._passed.value, self._passed.value + 1
        if number == self._point and self._kind == "kill":
            os.kill(os.getpid(), signal.SIGKILL)
        still_full = self._kind == "ENOSPC" and number > self._point and operation in _TAKE_ROOM
        return getattr(errno, self._kind) if number == self._point or still_full else 0

    def strike(self, operation):
        if code := self.error(operation):
            raise OSError(code, os.strerror(code))

    def install(self):
        find = ctypes.CDLL(getattr(_sqlite3, "__file__", None)).sqlite3_vfs_find
        find.restype = ctypes.POINTER(_Vfs)
        vfs = find(None)
        for name, signature in _SYSTEM_CALLS.items():
            if address := vfs.contents.get_call(vfs, name.encode()):
                prototype = CFUNCTYPE(*signature, use_errno=True)
                self._callbacks.append(prototype(self._failing(name, prototype(address))))
                vfs.contents.set_call(vfs, name.encode(), self._callbacks[-1])
        self._tear_writes()
        self._after(os, "fsync")
        if kv_files := sys.modules.get("fovea.models.memory.store"):
            self._after(kv_files, "save_file")  # which writes from Rust
        sys.addaudithook(self._audit)

    def _failing(self, name, call):
        def failing(*arguments):
            if code := self.error(name):
                ctypes.set_errno(code)
                return -1
            return call(*arguments)

        return failing

    def _tear_writes(self):
        """A write that fails has put half of its bytes in the file."""
        write, native = os.write, io.open

        def torn(descriptor, data):
            written = write(descriptor, data[: len(data) // 2])
            self.strike("write")
            return written + write(descriptor, data[written:])

        def opening(file, mode="r", *arguments, **options):
            return (native if mode in ("r", "rb") else _pyio.open)(
                file, mode, *arguments, **options
            )

        os.write, io.open, builtins.open = torn, opening, opening

    def _after(self, module, name):
        call = getattr(module, name)
        setattr(module, name, lambda *arguments: (call(*arguments), self.strike(name))[0])

    def _audit(self, event, arguments):
        if event == "os.mkdir" and os.path.isdir(arguments[0]):  # noqa: PTH112
            return
        if event in _EVENTS or (event == "open" and arguments[2] & (os.O_WRONLY | os.O_RDWR)):
            self.strike(event)


def in_child(action):
    """Run an action that leaves nothing in this process, and give its exit code."""

    def run():
        sys.dont_write_bytecode = True
        gc.disable()  # A collection would copy every page of the parent.
        if torch := sys.modules.get("torch"):
            torch.set_num_threads(1)  # Its pool of threads does not survive a fork.
        action()

    process = multiprocessing.get_context("fork").Process(target=run)
    process.start()
    process.join()
    return process.exitcode


def with_fault(action, kind="kill", point=-1):
    """Give the number of points that the action reached. It may fail, but only with a message."""
    passed = multiprocessing.RawValue("i", 0)

    def run():
        _Saboteur(kind, point, passed).install()
        try:
            action()
        except FoveaError:
            assert 0 <= point < passed.value

    code = in_child(run)
    assert code == (-signal.SIGKILL if kind == "kill" and 0 <= point < passed.value else 0)
    return passed.value
