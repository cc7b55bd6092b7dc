"""Worker processes that may crash or hang without taking the run with them. POSIX only."""

import contextlib
import os
import re
import selectors
import signal
import site
import subprocess
import time
from collections import deque
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

import msgspec

from opspec.errors import OpspecError
from opspec.executor.protocol import Died, Done, Reply, Task

# An allow list, since a secret can have any name.
_PASSED_ON = re.compile(
    r"PATH|LANG|LC_[A-Z]+|TZ|(DY)?LD_LIBRARY_PATH|PYTHON(PATH|HOME|PYCACHEPREFIX)|VIRTUAL_ENV|CONDA_PREFIX"
    r"|CUDA_(PATH|HOME|VISIBLE_DEVICES)|CUPY_CACHE_DIR|NVIDIA_TF32_OVERRIDE|(OMP|MKL|OPENBLAS)_NUM_THREADS"
)


def worker_environment(home: Path) -> dict[str, str]:
    passed = {name: value for name, value in os.environ.items() if _PASSED_ON.fullmatch(name)}
    fixed = {"HOME": str(home), "TMPDIR": str(home), "PYTHONHASHSEED": "0", "PYTHONUSERBASE": site.getuserbase()}
    return {"OMP_NUM_THREADS": "1"} | passed | fixed


class _Worker:
    def __init__(self, command: Sequence[str], folder: Path, log: Path) -> None:
        self.task: Task | None = None
        self.deadline = 0.0
        self._log, self._pending = log, b""
        with log.open("wb") as errors:
            try:
                self._process = subprocess.Popen(
                    command,
                    stdin=subprocess.PIPE,
                    stdout=subprocess.PIPE,
                    stderr=errors,
                    cwd=folder,
                    env=worker_environment(log.parent),
                    start_new_session=True,
                    bufsize=0,
                )
            except OSError as error:
                raise OpspecError(f"cannot start {command[0]}: {error.strerror}") from error
        assert self._process.stdin
        assert self._process.stdout
        self._tasks, self.replies = self._process.stdin, self._process.stdout

    def give(self, task: Task) -> None:
        self.task = task
        with contextlib.suppress(BrokenPipeError):  # Its death shows when its replies end.
            self._tasks.write(msgspec.json.encode(task) + b"\n")

    def receive(self) -> list[Reply] | None:
        """The replies that are complete, or None once there will be no more."""
        data = os.read(self.replies.fileno(), 1 << 16)
        *lines, self._pending = (self._pending + data).split(b"\n")
        try:
            return [msgspec.json.decode(line, type=Reply) for line in lines] if data else None
        except msgspec.DecodeError:
            return None

    def stop(self) -> str:
        """End the worker and whatever it started, and say how it ended."""
        with contextlib.suppress(ProcessLookupError, PermissionError):
            os.killpg(self._process.pid, signal.SIGKILL)
        self._tasks.close()
        self.replies.close()
        status = self._process.wait()
        if status < 0:
            return f"the worker died of {signal.Signals(-status).name}"
        last = self._log.read_text(errors="replace").strip().rpartition("\n")[2][:300]
        return f"the worker exited with status {status}" + (f" ({last})" if last else "")


class Pool:
    """`scratch` is the workers' home, and `timeout` the seconds that one may stay silent."""

    def __init__(self, command: Sequence[str], folder: Path, scratch: Path, jobs: int, timeout: float) -> None:
        self._command, self._folder, self._scratch, self._jobs, self._timeout = command, folder, scratch, jobs, timeout
        self._workers: list[_Worker] = []
        self._waiting: deque[Task] = deque()
        self._started = 0

    def close(self) -> None:
        while self._workers:
            self._workers.pop().stop()

    def add(self, task: Task) -> None:
        """Queue another task while `run` is going."""
        self._waiting.appendleft(task)

    def run(self, tasks: Iterable[Task]) -> Iterator[tuple[Task, Reply]]:
        """Each reply with its task. A task ends with `Done` or `Died`."""
        self._waiting.extend(tasks)
        while busy := self._hand_out():
            with selectors.DefaultSelector() as selector:
                for worker in busy:
                    selector.register(worker.replies, selectors.EVENT_READ, worker)
                ready = [key.data for key, _ in selector.select(min(w.deadline for w in busy) - time.monotonic())]
            for worker in busy:
                yield from self._attend(worker, worker in ready)

    def _hand_out(self) -> list[_Worker]:
        while self._waiting:
            worker = next((worker for worker in self._workers if worker.task is None), None)
            allowance = self._timeout
            if worker is None:
                if len(self._workers) >= self._jobs:
                    break
                self._started += 1
                worker = _Worker(self._command, self._folder, self._scratch / f"worker-{self._started}.log")
                self._workers.append(worker)
                allowance += _START_SECONDS
            worker.give(self._waiting.popleft())
            worker.deadline = time.monotonic() + allowance
        return [worker for worker in self._workers if worker.task is not None]

    def _attend(self, worker: _Worker, ready: bool) -> Iterator[tuple[Task, Reply]]:
        task, replies = worker.task, worker.receive() if ready else []
        assert task is not None
        if replies is None or (not ready and time.monotonic() >= worker.deadline):
            self._workers.remove(worker)
            ending = worker.stop()
            yield task, Died(ending if ready else f"there was no answer in {self._timeout:g} s", hung=not ready)
        for reply in replies or ():
            worker.deadline = time.monotonic() + self._timeout
            if isinstance(reply, Done):
                worker.task = None
            yield task, reply


_START_SECONDS = 20  # A new worker has its imports to do first.
