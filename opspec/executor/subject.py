"""What the checks need of an op."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, field
from typing import Literal, Protocol

import numpy as np

from opspec.cases import Case, Tensors

Mode = Literal["eager", "graph"]


@dataclass
class Result:
    outputs: Tensors
    grads: Tensors = field(default_factory=dict)  # An input that is left out has a gradient of zero.
    read: set[str] = field(default_factory=set)  # The forward slots that the backward read.


class Subject(Protocol):
    name: str
    random: bool
    precision_listed: bool
    keeps: Sequence[str] | None  # None where the op has no backward.

    def dtypes(self, device: str) -> list[str]: ...

    def cases(self, rng: np.random.Generator) -> list[Case]: ...

    def differentiable(self, case: Case) -> list[str]:
        """The keys of the inputs that have a gradient."""

    def reference(self, case: Case) -> Tensors | None: ...

    def run(
        self,
        case: Case,
        device: str,
        mode: Mode,
        seed: int,
        cotangents: Tensors | None = None,
        wanted: Collection[str] = (),
    ) -> Result:
        """The forward, and the backward for the `wanted` inputs. An op refuses a case by raising."""
