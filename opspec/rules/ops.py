"""Ops that come and go."""

from opspec.diff.changes import InplaceRemoved, OpAdded, OpRemoved
from opspec.rules.rule import Hit, rule


@rule(
    "op-added",
    "note",
    OpAdded,
    why="Once it is released, its signature has to stay compatible.",
    fix="Nothing to do.",
    example="A name that no dialect of the base had.",
)
def op_added(change: OpAdded) -> Hit:
    return Hit("The op is new.", change.family.chief.source, change.family)


@rule(
    "op-removed",
    "error",
    OpRemoved,
    why="Saved programs and callers that use the op stop working.",
    fix="Keep the op and deprecate it.",
    example="An op is deleted or renamed, or one of its dialects loses it.",
)
def op_removed(change: OpRemoved) -> Hit:
    left = ", ".join(sorted({op.dialect for op in change.family.head}))
    if change.successor:
        message = f"The op was renamed to `{change.successor.name}`."
    else:
        message = f"The op was removed, and now exists only in {left}." if left else "The op was removed."
    source = (change.successor or change.op).source
    return Hit(message, source, change.family, change.op, in_base=change.successor is None)


@rule(
    "inplace-removed",
    "error",
    InplaceRemoved,
    why="Code that runs the op in place fails, or needs a second buffer.",
    fix="Keep the inplace pair.",
    example="`inplace: (x -> out)` is deleted.",
)
def inplace_removed(change: InplaceRemoved) -> Hit:
    given, made = change.pair
    message = f"The output `{made}` can no longer reuse the input `{given}`."
    return Hit(message, change.op.source, change.family, change.op, subject=given, key=change.key)
