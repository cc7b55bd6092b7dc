"""What a worker and its parent say to each other, as lines of JSON."""

from opspec.spec.model import Fault, Kernel, Op, OpTestClass, Record


class Message(Record, frozen=True, tag=True):
    pass


class Describe(Message, frozen=True):
    pass


class RunOp(Message, frozen=True):
    op: str
    device: str
    seed: int
    only: str | None = None
    skip: tuple[str, ...] = ()


class RunTests(Message, frozen=True):
    path: str


class Described(Message, frozen=True):
    ops: tuple[Op, ...]
    kernels: tuple[Kernel, ...]
    absent: dict[str, str]  # Each device that is not there, and why.


class Started(Message, frozen=True):
    """Names what is to blame if the worker dies, and restarts the clock."""

    name: str


class CaseDone(Message, frozen=True):
    name: str
    counts: bool  # Whether it shows that the op runs; an edge case does not.
    faults: tuple[Fault, ...] = ()
    dtypes: tuple[str, ...] = ()
    shapes: dict[str, tuple[int, ...]] = {}  # noqa: RUF012
    read: tuple[str, ...] = ()
    sizes: dict[str, int] = {}  # noqa: RUF012
    grad_checked: bool = False
    remarks: tuple[str, ...] = ()


class ClassDone(Message, frozen=True):
    test: OpTestClass


class Failed(Message, frozen=True):
    why: str
    line: int = 0


class Died(Message, frozen=True):
    """Made by the parent, for a worker that crashed or hung."""

    why: str
    hung: bool


class Done(Message, frozen=True):
    pass


Task = Describe | RunOp | RunTests
Reply = Described | Started | CaseDone | ClassDone | Failed | Died | Done
