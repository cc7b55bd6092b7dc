"""What a registry declares at one revision."""

import hashlib
from typing import Any, Literal

import msgspec
from msgspec import UNSET, UnsetType

FORMAT_VERSION = 1

Scalar = bool | int | float | str | None
Value = Scalar | tuple[Scalar, ...]
GradCheck = Literal["checked", "missing", "unknown"]


class Record(msgspec.Struct, frozen=True, omit_defaults=True, forbid_unknown_fields=True):
    """The base of every model. A field at its default is left out of documents."""


class Source(Record, frozen=True):
    """A place in the repository."""

    path: str
    line: int = 0


class Slot(Record, frozen=True):
    """An input or an output."""

    name: str
    duplicable: bool = False
    optional: bool = False
    intermediate: bool = False
    extra: bool = False
    quant: bool = False
    for_attr: str | None = None
    alias: str | None = None
    when: str | None = None
    type: str | None = None  # Where it is not a tensor or a list of them.
    no_default: bool = False  # It is optional, but a caller must say so.
    mutated: bool = False
    views: str | None = None  # The input whose memory an output shares.
    position: int | None = None  # Where inputs and attrs stand in one list.
    keyword: bool = False
    source: Source | None = None


class Attr(Record, frozen=True):
    """An argument that is not a tensor. With no `default` it is required."""

    name: str
    type: str
    default: Value | UnsetType = UNSET
    computed: bool = False
    extra: bool = False
    quant: bool = False
    alias: str | None = None
    when: str | None = None
    position: int | None = None
    keyword: bool = False
    source: Source | None = None

    @property
    def has_default(self) -> bool:
        return self.default is not UNSET


class Grad(Record, frozen=True):
    """How an op is differentiated, and which of its tensors stay alive for that."""

    maker: Literal["default", "custom", "none"]
    keeps: tuple[str, ...] = ()
    order: int = 0
    dangling: tuple[str, ...] = ()

    @property
    def highest(self) -> int:
        """The highest derivative. A document may leave out an order of 1."""
        return 0 if self.maker == "none" else max(self.order, 1)


class Op(Record, frozen=True, kw_only=True):
    """One op in one dialect."""

    name: str
    dialect: str
    aliases: tuple[str, ...] = ()
    positional: bool = False
    converts: bool = False  # Whether an argument of a wider type still takes what callers pass.
    unnamed: tuple[Literal["inputs", "outputs", "attrs"], ...] = ()
    inputs: tuple[Slot, ...] = ()
    outputs: tuple[Slot, ...] = ()
    attrs: tuple[Attr, ...] = ()
    inplace: tuple[tuple[str, str], ...] = ()
    inplace_name: str | None = None
    grad: Grad = msgspec.field(default_factory=lambda: Grad("none"))
    checkpoints: int | None = None
    unknown: tuple[Literal["inplace", "grad"], ...] = ()
    source: Source | None = None

    @property
    def names(self) -> frozenset[str]:
        """All names of the op. They are the same in each of its dialects, and so identify it."""
        return frozenset((self.name, *self.aliases))


class Kernel(Record, frozen=True):
    """The dtypes that one kernel accepts on one device."""

    name: str
    device: str
    dtypes: tuple[str, ...] = ()
    when: str | None = None
    build: str | None = None
    source: Source | None = None
    serves: tuple[str, ...] = ()


class WhiteList(Record, frozen=True):
    """The ops or tests that are exempt from one check."""

    name: str
    entries: tuple[str, ...]
    source: Source


class OpTestClass(Record, frozen=True, kw_only=True):
    """A test class of one op."""

    path: str
    line: int = 0
    name: str
    op: str | None = None
    dialect: str | None = None
    device: str | None = None
    grad: GradCheck
    integer: bool = False
    skip_marked: bool = False
    skip_inherited: bool = False
    skip_reason: str | None = None
    tolerances: tuple[tuple[str, float], ...] = ()
    digest: str = ""


class ApiTest(Record, frozen=True):
    """Any other test that calls ops and takes a gradient."""

    path: str
    line: int
    name: str
    ops: tuple[str, ...]


class Fault(Record, frozen=True):
    """Something wrong that a run showed. `rule` is the id of the rule that reports it."""

    rule: str
    message: str
    subject: str | None = None
    case: str | None = None
    seed: int = 0
    check: str | None = None
    dtype: str | None = None
    script: str | None = None


class Observation(Record, frozen=True):
    """What running one op on one device showed."""

    op: str
    device: str
    dtypes: tuple[str, ...] = ()
    refused: tuple[str, ...] = ()
    shapes: tuple[Any, ...] = ()
    needs: tuple[str, ...] = ()
    faults: tuple[Fault, ...] = ()


class Unread(Record, frozen=True, kw_only=True):
    """Source that could not be read. Where `ops` is empty, that holds for the whole file."""

    path: str
    line: int = 0
    why: str
    ops: tuple[str, ...] = ()
    digest: str = ""


class Spec(Record, frozen=True, kw_only=True):
    """An operator registry and its tests at one revision."""

    opspec: Literal[1]
    registry: str
    revision: str | None = None
    origin: Literal["source", "build", "signatures", "default-grad"] = "source"
    default_grad_ops: tuple[str, ...] = ()
    ops: tuple[Op, ...] = ()
    kernels: tuple[Kernel, ...] = ()
    tests: tuple[OpTestClass, ...] = ()
    api_tests: tuple[ApiTest, ...] = ()
    white_lists: tuple[WhiteList, ...] = ()
    observations: tuple[Observation, ...] = ()
    unread: tuple[Unread, ...] = ()


def digest(*parts: object) -> str:
    """A short, stable hash of plain data."""
    return hashlib.sha256(msgspec.json.encode(parts)).hexdigest()[:16]


def text_digest(text: str) -> str:
    """A hash of source text that ignores its layout."""
    return digest("".join(text.split()))


def folded(name: str) -> str:
    """One spelling for `StartAxis` and `start_axis`."""
    return name.replace("_", "").lower()
