"""Which faults from running the ops are new."""

from collections.abc import Iterator

from opspec.diff.changes import FaultAdded
from opspec.diff.families import Families
from opspec.spec.model import Spec


def new_faults(families: Families, base: Spec, head: Spec) -> Iterator[FaultAdded]:
    """On a device that the base was never run on, an old op's fault may be old too."""
    known = {(seen.op, seen.device, f.rule, f.subject) for seen in base.observations for f in seen.faults}
    devices = {seen.device for seen in base.observations}
    for seen in head.observations:
        for family in families.named(seen.op)[:1]:
            for fault in seen.faults if seen.device in devices or not family.base else ():
                if (seen.op, seen.device, fault.rule, fault.subject) not in known:
                    yield FaultAdded(family, seen.device, fault, head.revision)
