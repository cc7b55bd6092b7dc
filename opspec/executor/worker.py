"""The worker's side: answering tasks, and checking one op."""

import faulthandler
import os
import zlib
from collections.abc import Callable, Iterator

import msgspec
import numpy as np

from opspec.executor.checks import Checks, describe, edge_cases
from opspec.executor.protocol import CaseDone, Done, Reply, RunOp, Started, Task
from opspec.executor.subject import Subject
from opspec.spec.model import Fault


def serve(handle: Callable[[Task], Iterator[Reply]]) -> None:
    """The pipes are moved off the standard streams, so that nothing a kernel prints or reads can disturb them."""
    with os.fdopen(os.dup(0), "rb") as tasks, os.fdopen(os.dup(1), "wb", buffering=0) as replies:
        os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
        os.dup2(2, 1)
        faulthandler.enable()
        for line in tasks:
            for reply in handle(msgspec.json.decode(line, type=Task)):
                replies.write(msgspec.json.encode(reply) + b"\n")
            replies.write(msgspec.json.encode(Done()) + b"\n")


def check_op(subject: Subject, task: RunOp) -> Iterator[Reply]:
    if not subject.dtypes(task.device):
        yield CaseDone("", False, remarks=(f"it has no kernel for {task.device}",))
        return
    try:
        cases = subject.cases(np.random.default_rng([task.seed, zlib.crc32(subject.name.encode())]))
        if len({case.name for case in cases}) < len(cases):
            raise ValueError("two cases have the same name")
        edges = [edge for case in [case for case in cases if not case.invalid][:1] for edge in edge_cases(case)]
    except Exception as error:
        yield CaseDone(
            "", False, (Fault("kernel-crash", f"Making its cases raised {describe(error)}", seed=task.seed),)
        )
        return
    for at, case in enumerate([*cases, *edges]):
        if case.name in task.skip or task.only not in (None, case.name):
            continue
        yield Started(case.name)
        checks, is_edge = Checks(subject, task.device, task.seed), at >= len(cases)
        checks.everything(case, only_modes=is_edge)
        found = checks.evidence
        yield CaseDone(
            case.name,
            counts=bool(found.dtypes) and not is_edge,
            faults=tuple(found.faults),
            dtypes=tuple(found.dtypes),
            shapes=found.shapes,
            read=tuple(found.read),
            sizes=found.sizes,
            grad_checked=found.grad_checked,
            remarks=() if is_edge else tuple(found.remarks),
        )
