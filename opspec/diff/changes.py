"""The kinds of change. They state facts; what each one means is for the rules to say."""

from dataclasses import dataclass
from typing import Literal

from opspec.diff.families import Family
from opspec.spec.model import Attr, Fault, Op, OpTestClass, Slot, Source, Unread, WhiteList

Side = Literal["input", "output", "attr"]
Member = Slot | Attr


class Change:
    pass


@dataclass(frozen=True)
class OpAdded(Change):
    family: Family


@dataclass(frozen=True)
class OpRemoved(Change):
    """One dialect lost the op, or calls it `successor` now."""

    family: Family
    op: Op
    successor: Op | None


@dataclass(frozen=True)
class OpChange(Change):
    """A change within one dialect. `op` is the head's entry."""

    family: Family
    op: Op


@dataclass(frozen=True)
class GradChanged(OpChange):
    old: Op | None


@dataclass(frozen=True)
class InplaceRemoved(OpChange):
    pair: tuple[str, str]
    key: tuple[str, str]


@dataclass(frozen=True)
class MemberAdded(OpChange):
    side: Side
    new: Member


@dataclass(frozen=True)
class MemberRemoved(OpChange):
    side: Side
    old: Member


@dataclass(frozen=True)
class MemberChanged(OpChange):
    side: Side
    old: Member
    new: Member


@dataclass(frozen=True)
class Reordered(OpChange):
    side: Side
    old: tuple[Member, ...]
    new: tuple[Member, ...]
    moved: Member


@dataclass(frozen=True)
class OpTestChanged(Change):
    """A test class is new (`old` is None) or different. `family` is None where its op is not in the spec."""

    family: Family | None
    old: OpTestClass | None
    new: OpTestClass
    had_backward: bool
    has_backward: bool | None  # On the test's device; None where that is not known.


@dataclass(frozen=True)
class OpUntested(Change):
    """An op has a backward and no test of it. `lost` is the path and name of each test that it had."""

    family: Family
    lost: tuple[tuple[str, str], ...]


@dataclass(frozen=True)
class KernelChanged(Change):
    """The dtypes that a kernel takes on one device, before and after."""

    family: Family | None
    name: str
    device: str
    old: frozenset[str]
    new: frozenset[str]
    lost: frozenset[str]  # In any one build.
    source: Source | None
    in_base: bool


@dataclass(frozen=True)
class KernelDtypes(Change):
    """What a kernel and its backward take on the CPU and the GPU together, before and after."""

    family: Family | None
    name: str
    old: tuple[frozenset[str], frozenset[str]]
    new: tuple[frozenset[str], frozenset[str]]
    source: Source | None


@dataclass(frozen=True)
class Listed(Change):
    family: Family | None
    listed: WhiteList
    entry: str


@dataclass(frozen=True)
class KeepsMore(OpChange):
    slot: str
    key: str


@dataclass(frozen=True)
class Unversioned(OpChange):
    """The members that were added or changed while the op's checkpoints stayed as they were."""

    members: tuple[str, ...]


@dataclass(frozen=True)
class FaultAdded(Change):
    family: Family
    device: str
    fault: Fault
    revision: str | None


@dataclass(frozen=True)
class UnreadTouched(Change):
    family: Family | None
    unread: Unread


@dataclass(frozen=True)
class UnreadMended(Change):
    family: Family | None
    unread: Unread


@dataclass(frozen=True)
class PolicyLoosened(Change):
    key: str
    how: str
    source: Source


@dataclass(frozen=True)
class WaiverUnused(Change):
    fingerprint: str
    source: Source
