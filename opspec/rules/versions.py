"""Op versions, by which a release knows what an older saved program meant."""

from opspec.diff.changes import Unversioned
from opspec.rules.rule import Hit, rule


@rule(
    "op-version-missing",
    "warning",
    Unversioned,
    why="Without a checkpoint, inference cannot tell a program saved before this change from one saved after it.",
    fix="Add a checkpoint to `op_version.yaml`, or to the op's `REGISTER_OP_VERSION`.",
    example="An op in the `fluid` dialect gains an attr, and no checkpoint says so.",
)
def op_version_missing(change: Unversioned) -> Hit:
    message = f"The op gained or changed {', '.join(f'`{name}`' for name in change.members)} with no new checkpoint."
    return Hit(message, change.op.source, change.family, change.op, subject=change.members[0], values=change.members)
