"""The checks of one case on one device."""

from collections.abc import Collection, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

from opspec.cases import Case, Tensors, is_inexact, slot_of
from opspec.executor.compare import difference, difference_in_law
from opspec.executor.gradcheck import check_gradient, cotangents_for
from opspec.executor.subject import Mode, Result, Subject
from opspec.spec.model import Fault

LISTED_TOLERANCE = 1e-6

_MAX_SUBSETS = 12
_WIDER = {"f": ("float64", "float32"), "c": ("complex128", "complex64")}


@dataclass
class Evidence:
    """What some checks showed."""

    faults: list[Fault] = field(default_factory=list)
    dtypes: list[str] = field(default_factory=list)
    shapes: dict[str, tuple[int, ...]] = field(default_factory=dict)
    read: set[str] = field(default_factory=set)
    sizes: dict[str, int] = field(default_factory=dict)  # The bytes in each slot, where a backward ran.
    grad_checked: bool = False
    remarks: list[str] = field(default_factory=list)


def describe(error: BaseException) -> str:
    return f"{type(error).__name__}: {' '.join(str(error).split())[:400]}"


class Checks:
    def __init__(self, subject: Subject, device: str, seed: int) -> None:
        self.evidence = Evidence()
        self._subject, self._device, self._seed = subject, device, seed

    def _fault(self, rule: str, case: Case, subject: str | None, message: str) -> None:
        slot = subject and slot_of(subject)
        self.evidence.faults.append(Fault(rule, f"In {case.own_dtype}, {message}", slot, case.name, self._seed))

    @contextmanager
    def _guard(self, case: Case, stage: str) -> Iterator[None]:
        try:
            with np.errstate(all="ignore"):
                yield
        except Exception as error:
            self._fault("kernel-crash", case, None, f"the {stage} raised {describe(error)}")

    def _run(
        self,
        case: Case,
        cotangents: Tensors | None = None,
        wanted: Collection[str] = (),
        mode: Mode = "eager",
        on: str = "",
    ) -> Result:
        result = self._subject.run(case, on or self._device, mode, self._seed, cotangents, wanted)
        given = case.tensors
        result.grads = {key: result.grads.get(key, np.zeros_like(given[key])) for key in wanted}
        if wanted:
            self.evidence.read |= result.read
        return result

    def _cotangents(self, outputs: Tensors) -> Tensors:
        return cotangents_for(outputs, np.random.default_rng(self._seed))

    def _widened(self, case: Case) -> Case:
        """The same values in the widest dtype of their kind that has a kernel."""
        known = self._subject.dtypes(self._device)
        wider = (d for d in _WIDER.get(np.dtype(case.own_dtype or "bool").kind, ()) if d in known)
        return case.cast(dtype) if (dtype := next(wider, None)) else case

    def everything(self, given: Case, *, only_modes: bool = False) -> None:
        """Every check, in each dtype that the device has a kernel for."""
        dtypes = [dtype for dtype in self._subject.dtypes(self._device) if given.fits(dtype)]
        if not dtypes:
            self.evidence.remarks.append(f"the case {given.name} is in {given.own_dtype}, which has no kernel")
        for case in map(given.cast, dtypes):
            if not self.modes(case) or only_modes:
                continue
            with self._guard(case, "reference"):
                wide = case.cast(_WIDER[kind][0]) if (kind := np.dtype(case.dtype).kind) in _WIDER else case
                if (expected := self._subject.reference(wide)) is not None:
                    self.outputs(case, expected)
            self.gradients(case, self._subject.differentiable(case))
            self.devices(case)

    def modes(self, case: Case) -> bool:
        """Eager against graph mode. Returns whether the case is one that runs."""
        eager, graph = (self._attempt(case, None, (), mode) for mode in ("eager", "graph"))
        if case.invalid and not (isinstance(eager, str) and isinstance(graph, str)):
            lax = " and ".join(name for name, end in (("eager", eager), ("graph", graph)) if isinstance(end, Result))
            self._fault("mode-mismatch", case, None, f"an invalid argument is accepted in {lax} mode")
            return False
        if isinstance(eager, str) and isinstance(graph, str):
            if case.guessed:
                self.evidence.remarks.append(f"it refuses the generated case {case.name} ({eager})")
            elif not case.invalid:
                self._fault("kernel-crash", case, None, f"the forward raised {eager}")
            return False
        same = self._compare_modes(case, eager, graph, "forward")
        if isinstance(eager, str):
            return False
        self.evidence.dtypes.append(case.own_dtype or "")
        self.evidence.shapes = self.evidence.shapes or {key: array.shape for key, array in eager.outputs.items()}
        if same and (wanted := self._subject.differentiable(case)) and (seeds := self._cotangents(eager.outputs)):
            ends = [self._attempt(case, seeds, wanted, mode) for mode in ("eager", "graph")]
            if isinstance(ends[0], str) and isinstance(ends[1], str):
                self._fault("kernel-crash", case, None, f"the backward raised {ends[0]}")
            else:
                self._compare_modes(case, ends[0], ends[1], "backward")
                self._weigh(case.tensors | eager.outputs)
        return True

    def _weigh(self, tensors: Tensors) -> None:
        for slot in set(map(slot_of, tensors)):
            size = sum(array.nbytes for key, array in tensors.items() if slot_of(key) == slot)
            self.evidence.sizes[slot] = max(size, self.evidence.sizes.get(slot, 0))

    def _attempt(self, case: Case, cotangents: Tensors | None, wanted: Collection[str], mode: Mode) -> Result | str:
        try:
            with np.errstate(all="ignore"):
                return self._run(case, cotangents, wanted, mode)
        except Exception as error:
            return describe(error)

    def _compare_modes(self, case: Case, eager: Result | str, graph: Result | str, stage: str) -> bool:
        if isinstance(eager, str) or isinstance(graph, str):
            mode, error = ("eager", eager) if isinstance(eager, str) else ("graph", graph)
            self._fault("mode-mismatch", case, None, f"the {stage} fails in {mode} mode alone, with {error}")
            return False
        tolerance = LISTED_TOLERANCE * self._subject.precision_listed
        pair = (graph.outputs, eager.outputs) if stage == "forward" else (graph.grads, eager.grads)
        if found := difference(*pair, tolerance):
            self._fault("mode-mismatch", case, found[0], f"the {stage} differs in graph mode: {found[1]}")
        return not found

    def outputs(
        self, case: Case, expected: Tensors, tolerance: float | None = None, ignored: Collection[str] = ()
    ) -> None:
        with self._guard(case, "forward"):
            got, expected = (
                {key: array for key, array in side.items() if slot_of(key) not in ignored}
                for side in (self._run(case).outputs, expected)
            )
            if found := difference(got, expected, tolerance, same_dtype=False):
                self._fault("output-mismatch", case, *found)

    def gradients(self, case: Case, wanted: list[str], of: Collection[str] | None = None) -> None:
        """The gradients of the `wanted` inputs, through all outputs or the slots in `of`."""
        with self._guard(case, "backward"):
            outputs = self._run(case).outputs if wanted else {}
            seeds = self._cotangents(outputs)
            seeds = {key: seed if of is None or slot_of(key) in of else seed * 0 for key, seed in seeds.items()}
            if not seeds:
                return
            grads = self._run(case, seeds, wanted).grads
            wide = self._widened(case)
            if wide.own_dtype == case.own_dtype:
                sound = self._against_differences(case, seeds, grads)
            else:
                sound = self._against_wider(case, wide, outputs, seeds, grads)
            for subset in _subsets(wanted) if sound else ():
                if found := difference(self._run(case, seeds, subset).grads, {key: grads[key] for key in subset}):
                    frozen = ", ".join(key for key in wanted if key not in subset)
                    self._fault("grad-mismatch", case, found[0], f"with {frozen} frozen, the gradient of {found[1]}")
                    break

    def _against_differences(self, case: Case, seeds: Tensors, grads: Tensors) -> bool:
        def forward(key: str, value: NDArray[Any]) -> Tensors:
            return self._run(case.with_tensors({key: value})).outputs

        if case.own_dtype == "float16":
            self.evidence.remarks.append("float16 is too coarse for differences, and there is no wider kernel")
            return True
        rng, given = np.random.default_rng([self._seed, 1]), case.tensors
        verdicts = {
            key: check_gradient(partial(forward, key), key, given[key], g, seeds, rng) for key, g in grads.items()
        }
        self.evidence.grad_checked |= all(verdict.checked for verdict in verdicts.values())
        for key, verdict in verdicts.items():
            self.evidence.remarks += filter(None, [verdict.remark])
            if verdict.wrong:
                self._fault("grad-mismatch", case, key, verdict.wrong)
        return not any(verdict.wrong for verdict in verdicts.values())

    def _against_wider(self, case: Case, wide: Case, outputs: Tensors, seeds: Tensors, grads: Tensors) -> bool:
        exact = self._run(wide).outputs
        wide_seeds = {key: seed.astype(exact[key].dtype) for key, seed in seeds.items()}
        expected = self._run(wide, wide_seeds, list(grads)).grads
        if not self._against_differences(wide, wide_seeds, expected):
            return False
        if self._subject.random and difference(outputs, exact, same_dtype=False):
            self.evidence.remarks.append(f"{case.own_dtype} draws other numbers, so its gradient was not compared")
        elif found := difference(grads, expected, same_dtype=False):
            self._fault("grad-mismatch", case, found[0], f"against {wide.own_dtype}, the gradient of {found[1]}")
            return False
        return True

    def devices(self, case: Case) -> None:
        """This device against the CPU."""
        if self._device == "cpu" or case.own_dtype not in self._subject.dtypes("cpu"):
            return
        with self._guard(case, "comparison with the CPU"):
            here, there = self._run(case).outputs, self._run(case, on="cpu").outputs
            found, what = difference_in_law(here, there) if self._subject.random else difference(here, there), ""
            wanted, seeds = self._subject.differentiable(case), self._cotangents(there)
            if not found and wanted and seeds and not self._subject.random:
                grads = [self._run(case, seeds, wanted, on=device).grads for device in (self._device, "cpu")]
                found, what = difference(grads[0], grads[1]), "the gradient of "
            if found:
                self._fault("device-mismatch", case, found[0], f"{what}{found[1]} as on the CPU")


def _subsets(keys: list[str]) -> list[tuple[str, ...]]:
    """Each input alone, and all but each one. Of a long list, the members at both ends."""
    ends = keys if len(keys) <= _MAX_SUBSETS // 2 else keys[: _MAX_SUBSETS // 4] + keys[-_MAX_SUBSETS // 4 :]
    subsets = [subset for key in ends for subset in ((key,), tuple(other for other in keys if other != key))]
    return list(dict.fromkeys(subsets)) if len(keys) > 1 else []


def edge_cases(case: Case) -> list[Case]:
    """The case with its floating inputs made 0-d, and made empty. An op may refuse these, but in both modes."""
    floating = {key: array for key, array in case.tensors.items() if is_inexact(array.dtype) and array.size}
    forms = {
        "0-d": {key: np.asarray(array.flat[0]) for key, array in floating.items()},
        "empty": {key: np.atleast_1d(array)[:0] for key, array in floating.items()},
    }
    return [
        Case(f"{case.name}/{form}", case.with_tensors(tensors).inputs, case.attrs, guessed=True)
        for form, tensors in forms.items()
        if tensors
    ]
