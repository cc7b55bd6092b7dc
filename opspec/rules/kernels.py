"""Kernels and their dtypes."""

from opspec.diff.changes import KernelChanged
from opspec.rules.rule import Hit, rule


def _hit(change: KernelChanged, message: str, subject: str) -> Hit:
    return Hit(
        message, change.source, change.family, op_name=change.name, subject=subject, key=(change.device, subject)
    )


def _where(change: KernelChanged) -> str:
    return "every device" if change.device == "any" else change.device


@rule(
    "kernel-removed",
    "error",
    KernelChanged,
    why="The op no longer runs on that device.",
    fix="Keep the kernel.",
    example='An op for any device becomes `device="cpu"`.',
)
def kernel_removed(change: KernelChanged) -> Hit | None:
    return None if change.new else _hit(change, f"The kernel for {_where(change)} was removed.", change.device)


@rule(
    "kernel-added",
    "note",
    KernelChanged,
    why="Once it is released, it has to stay.",
    fix="Nothing to do.",
    example="An op that ran only on the CPU gains a GPU kernel.",
)
def kernel_added(change: KernelChanged) -> Hit | None:
    return None if change.old else _hit(change, f"A kernel for {_where(change)} was added.", change.device)


@rule(
    "kernel-dtype-removed",
    "error",
    KernelChanged,
    why="Programs that use the dtype stop working.",
    fix="Keep the dtype.",
    example="`float32` leaves a kernel's `dtypes`.",
)
def dtype_removed(change: KernelChanged) -> list[Hit]:
    lost = sorted(change.old - change.new) if change.new and "any" not in change.new else []
    return [_hit(change, f"The kernel no longer takes {dtype} on {_where(change)}.", dtype) for dtype in lost]


@rule(
    "kernel-dtype-added",
    "note",
    KernelChanged,
    why="Once it is released, it has to stay.",
    fix="Nothing to do.",
    example="`float16` joins a kernel's `dtypes`.",
)
def dtype_added(change: KernelChanged) -> list[Hit]:
    gained = sorted(change.new - change.old) if change.old else []
    return [_hit(change, f"The kernel now takes {dtype} on {_where(change)}.", dtype) for dtype in gained]
