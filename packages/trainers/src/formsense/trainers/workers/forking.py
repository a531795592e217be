"""Workers that are copies of one process, which has imported for them all what takes seconds to import.

The `forkserver` of `multiprocessing` will not do: it has the environment of whoever first used it, and each
of its workers runs the user's script again.
"""

import os
import pickle
import signal
import socket
import subprocess
import sys
import traceback
from collections.abc import Callable, Mapping, Sequence
from concurrent.futures.process import BrokenProcessPool
from contextlib import suppress
from multiprocessing.connection import Connection, Pipe
from typing import Any, NoReturn

import cloudpickle
import psutil

from . import inside

_START = (
    "import signal, sys; signal.signal(signal.SIGINT, signal.SIG_IGN); sys.path[:] = sys.argv[2:]; "
    f"from {__name__} import serve; serve(int(sys.argv[1]))"
)


class _InTheWorker(Exception):
    """The traceback of an error, as its cause."""


class Forked:
    """One worker, with as much of an executor's interface as a pool needs. It does one thing at a time."""

    def __init__(self, connection: Connection) -> None:
        self._connection = connection

    def submit(self, function: Callable[..., Any], *arguments: Any) -> "Forked":
        self._work = cloudpickle.dumps((function, arguments))
        return self

    def result(self) -> Any:
        try:
            self._connection.send_bytes(self._work)
            answer = self._connection.recv_bytes()
        except (EOFError, OSError):
            raise BrokenProcessPool from None
        value, trace = pickle.loads(answer)
        if trace:
            raise value from _InTheWorker(trace)
        return value


class Template:
    """The process that is copied. It follows orders one by one, and nobody waits for it to finish one."""

    def __init__(self, environment: Mapping[str, str]) -> None:
        self._orders, theirs = socket.socketpair(type=socket.SOCK_SEQPACKET)
        with theirs:
            self._process = subprocess.Popen(
                [sys.executable, "-c", _START, str(theirs.fileno()), *map(str, sys.path)],
                stdin=subprocess.DEVNULL,
                env={**os.environ, **environment},
                pass_fds=[theirs.fileno()],
            )

    @property
    def is_alive(self) -> bool:
        return self._process.poll() is None

    def load(self, modules: Sequence[str], environment: Mapping[str, str]) -> None:
        """Set the variables and import the modules, for every worker that is forked from now on."""
        self._order((modules, environment), [])

    def fork(self) -> Forked:
        if sys.platform == "win32":
            raise NotImplementedError
        ours, theirs = Pipe()
        with theirs:
            self._order(None, [theirs.fileno()])
        return Forked(ours)

    def _order(self, order: object, descriptors: list[int]) -> None:
        if sys.platform == "win32":
            raise NotImplementedError
        with suppress(ConnectionError):  # it has died, which shows as the death of the worker
            socket.send_fds(self._orders, [pickle.dumps(order)], descriptors)

    def stop(self) -> None:
        """End it, and its workers."""
        self._process.terminate()
        self._orders.close()
        self._process.wait()


def serve(descriptor: int) -> NoReturn:
    """The template's life. It must start no thread and leave CUDA alone, since neither survives a fork."""
    if sys.platform == "win32":
        raise NotImplementedError
    orders = socket.socket(fileno=descriptor)
    orders.set_inheritable(False)
    own_id = os.getpid()
    signal.signal(signal.SIGTERM, _end)
    while True:
        order, descriptors, *_ = socket.recv_fds(orders, 2**16, 1)
        if not order:  # the parent is gone
            _end()
        if not descriptors:
            modules, environment = pickle.loads(order)
            os.environ.update(environment)
            inside.load(modules)
        elif os.fork():
            os.close(descriptors[0])
        else:
            try:
                orders.close()
                os.set_inheritable(descriptors[0], False)
                signal.signal(signal.SIGTERM, signal.SIG_DFL)
                inside.start(own_id)
                _work(Connection(descriptors[0]))
            finally:
                os._exit(0)


def _work(connection: Connection) -> NoReturn:
    while True:
        work = connection.recv_bytes()
        try:
            function, arguments = pickle.loads(work)
            answer = cloudpickle.dumps((function(*arguments), ""))
        except BaseException as error:
            answer = cloudpickle.dumps((error, traceback.format_exc()))
        connection.send_bytes(answer)


def _end(*_: object) -> NoReturn:
    """The workers are waited for, so that their locks are free by the time that the pool has closed."""
    if sys.platform == "win32":
        raise NotImplementedError
    signal.signal(signal.SIGTERM, signal.SIG_IGN)
    for each in psutil.Process().children(recursive=True):
        with suppress(psutil.Error):
            each.kill()
    with suppress(ChildProcessError):
        while True:
            os.wait()
    os._exit(0)
