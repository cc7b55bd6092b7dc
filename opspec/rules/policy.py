"""Changes to the gate itself."""

from opspec.diff.changes import PolicyLoosened, WaiverUnused
from opspec.rules.rule import Hit, rule


@rule(
    "policy-weakened",
    "warning",
    PolicyLoosened,
    why="This change is judged by the old policy, but the changes after it will get through more easily.",
    fix="Have a maintainer agree to it. To accept one finding, use `opspec waive`.",
    example="`opspec.yaml` lowers a severity, drops an owner list, excludes a path or calls an op experimental.",
)
def policy_weakened(change: PolicyLoosened) -> Hit:
    return Hit(change.how, change.source, subject=change.key, key=(change.key, change.how))


@rule(
    "waiver-unused",
    "warning",
    WaiverUnused,
    why="The finding that it was written for is gone, or has changed and is open again.",
    fix="Delete it with `opspec waive --prune`, and waive the present finding if there is one.",
    example="A change waives a removed attr, and a later commit of it puts the attr back.",
)
def waiver_unused(change: WaiverUnused) -> Hit:
    return Hit("The waiver matches no finding.", change.source, subject=change.fingerprint, key=change.source.path)
