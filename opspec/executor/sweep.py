"""Running many ops in a pool, and summing up what they showed."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass

from msgspec.structs import replace

from opspec.errors import OpspecError
from opspec.executor.pool import Pool
from opspec.executor.protocol import CaseDone, Died, Done, Failed, RunOp, Started
from opspec.spec.model import Fault, Observation, Op
from opspec.spec.report import Coverage

DEVICES = ("cpu", "gpu")

Progress = Callable[[int, int], None]  # How many are done, of how many.


@dataclass(frozen=True)
class Plan:
    """What to run and how. No `devices` means those that are present, and no `ops` all of them."""

    ops: Sequence[str] = ()
    devices: Sequence[str] = ()
    case: str | None = None
    shard: tuple[int, int] = (1, 1)
    seed: int = 0
    jobs: int | None = None
    timeout: float = 120
    python: str | None = None
    progress: Progress = lambda done, total: None


def sweep(
    pool: Pool, ops: Sequence[Op], absent: dict[str, str], plan: Plan
) -> tuple[list[Observation], list[Coverage]]:
    """`absent` says why each missing device is missing."""
    if lacking := [device for device in plan.devices if device in absent]:
        raise OpspecError(f"--device {lacking[0]} was asked for, but {absent[lacking[0]]}")
    by_name = {op.name: op for op in ops}
    if unknown := [name for name in plan.ops if name not in by_name]:
        raise OpspecError(f"there is no op {unknown[0]}; the ops are {', '.join(sorted(by_name))}")
    names = sorted(set(plan.ops or by_name))[plan.shard[0] - 1 :: plan.shard[1]]
    pairs = [(name, device) for name in names for device in dict.fromkeys(plan.devices or DEVICES)]
    done = _run(pool, [RunOp(*pair, plan.seed, plan.case) for pair in pairs if pair[1] not in absent], plan.progress)
    if plan.case is not None and not any(done.values()):
        raise OpspecError(f"no op that was run has a case {plan.case}")
    observations = [_observe(by_name[n], d, done[n, d], plan) for n, d in pairs if d not in absent]
    coverage = [
        Coverage(n, d, False, False, absent[d]) if d in absent else _cover(by_name[n], d, done[n, d]) for n, d in pairs
    ]
    return [seen for seen in observations if seen.dtypes or seen.faults], coverage


def _run(pool: Pool, tasks: list[RunOp], progress: Progress) -> dict[tuple[str, str], list[CaseDone]]:
    done: dict[tuple[str, str], list[CaseDone]] = defaultdict(list)
    current: dict[tuple[str, str], str] = {}
    finished = 0
    progress(0, len(tasks))
    for task, reply in pool.run(tasks):
        assert isinstance(task, RunOp)
        key = task.op, task.device
        if isinstance(reply, Failed):
            raise OpspecError(reply.why)
        if isinstance(reply, Started):
            current[key] = reply.name
        elif isinstance(reply, CaseDone):
            done[key].append(reply)
            current.pop(key, None)
        elif isinstance(reply, Died):
            case = current.pop(key, None)
            rule, message = "kernel-timeout" if reply.hung else "kernel-crash", reply.why[0].upper() + reply.why[1:]
            done[key].append(CaseDone(case or "", False, (Fault(rule, message, None, case, task.seed),)))
            if case is not None:  # Another worker takes the cases that are left.
                pool.add(replace(task, skip=tuple(result.name for result in done[key])))
                continue
        if isinstance(reply, Done | Died):
            finished += 1
            progress(finished, len(tasks))
    return done


def _observe(op: Op, device: str, done: list[CaseDone], plan: Plan) -> Observation:
    first = {(fault.rule, fault.subject): fault for case in reversed(done) for fault in reversed(case.faults)}
    faults = sorted(first.values(), key=lambda fault: (fault.rule, fault.subject or ""))
    read = {slot for case in done for slot in case.read}
    needs = tuple(slot.name for slot in (*op.inputs, *op.outputs) if slot.name in read)
    if not faults and plan.case is None:  # A backward that broke off, or one case alone, may not have read all.
        faults += _unused(op, needs, done, plan.seed)
    return Observation(
        op.name,
        device,
        dtypes=tuple(sorted({dtype for case in done if case.counts for dtype in case.dtypes})),
        shapes=tuple({"case": case.name, "outputs": case.shapes} for case in done if case.counts),
        needs=needs,
        faults=tuple(faults),
    )


def _unused(op: Op, needs: tuple[str, ...], done: list[CaseDone], seed: int) -> Iterable[Fault]:
    unused = [slot for slot in op.grad.keeps if slot not in needs and any(slot in case.sizes for case in done)]
    if unused:
        wasted, case = max((sum(case.sizes.get(slot, 0) for slot in unused), case.name) for case in done)
        keeps = ", ".join(f'"{slot}"' for slot in op.grad.keeps if slot not in unused)
        message = f"The backward keeps {', '.join(unused)} unread, which is {wasted:,} bytes in the case {case}"
        yield Fault("keeps-unused", f"{message}; write keeps=[{keeps}]", ", ".join(unused), None, seed)


def _cover(op: Op, device: str, done: list[CaseDone]) -> Coverage:
    ran, grad_checked = any(case.counts for case in done), any(case.grad_checked for case in done)
    remarks = list(dict.fromkeys(remark for case in done for remark in case.remarks))
    broke = [f.case for case in done for f in case.faults if f.rule in ("kernel-crash", "kernel-timeout") and f.case]
    remarks += [f"the case {case} did not finish" for case in dict.fromkeys(broke)]
    if not ran:
        remarks = remarks or ["no valid case ran"]
    elif not grad_checked:
        remarks = ["it has no backward"] if op.grad.maker == "none" else remarks or ["no case has a gradient"]
    return Coverage(op.name, device, ran, grad_checked, "; ".join(remarks) or None)
