"""Work in a copy of this process, so that a crash or a spoilt heap costs no new import of the framework."""

import gc
import os
import pickle
import resource
import signal
import traceback
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from typing import NoReturn, TypeVar

from opspec.executor.protocol import Died

T = TypeVar("T")

MAX_EXTRA_BYTES = 1 << 30


def forked(work: Callable[[], Iterable[T]], seconds: int = 0) -> Iterator[T | Died]:
    """What `work` yields, and then `Died` if it did not end well, or not in time."""
    gc.freeze()  # A collection in the child would write to every page, and so copy it.
    reader, writer = os.pipe()
    if not (child := os.fork()):
        _be_child(work, writer, seconds)
    os.close(writer)
    with os.fdopen(reader, "rb") as results:
        try:
            while True:
                yield pickle.load(results)
        except (EOFError, pickle.UnpicklingError):
            pass
    if status := os.waitstatus_to_exitcode(os.waitpid(child, 0)[1]):
        yield Died(ending(status), hung=status == -signal.SIGALRM)


def ending(status: int) -> str:
    return f"the process died of {signal.Signals(-status).name}" if status < 0 else f"the process exited with {status}"


def _be_child(work: Callable[[], Iterable[T]], writer: int, seconds: int) -> NoReturn:
    status = 1
    try:
        signal.alarm(seconds)
        _limit_memory()
        with os.fdopen(writer, "wb") as results:
            for result in work():
                results.write(pickle.dumps(result))
                results.flush()
        status = 0
    except BaseException:
        traceback.print_exc()
    finally:
        os._exit(status)


def _limit_memory() -> None:
    """A size that a kernel misreads is then refused, and does not take the machine down."""
    usage = Path("/proc/self/statm")
    if usage.exists() and resource.getrlimit(resource.RLIMIT_DATA)[0] == resource.RLIM_INFINITY:
        limit = int(usage.read_text().split()[5]) * resource.getpagesize() + MAX_EXTRA_BYTES
        resource.setrlimit(resource.RLIMIT_DATA, (limit, limit))
