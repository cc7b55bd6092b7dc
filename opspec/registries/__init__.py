"""Tree to spec. Each kind of registry is a subpackage."""

from collections.abc import Iterator
from typing import Protocol

from opspec.errors import OpspecError
from opspec.executor.plan import Plan
from opspec.spec.model import Spec
from opspec.spec.report import Coverage
from opspec.trees.cache import Cache
from opspec.trees.tree import Tree

INPUTS_FILE = ".opspec/inputs.yaml"


class Registry(Protocol):
    name: str
    looks_for: str
    runs_code: bool  # Whether reading it runs the repository's code.
    has_silent_fallback: bool  # Whether an op with no backward can still be differentiated, and wrongly.

    def is_in(self, tree: Tree) -> bool: ...

    def read(self, tree: Tree) -> Spec:
        """The whole spec."""

    def read_changed(self, base: Tree, head: Tree) -> tuple[Spec, Spec]:
        """Enough of both specs to give the findings that the whole ones would."""

    def touched(self, base: Tree, head: Tree) -> set[str] | None:
        """The ops whose results a change can alter. None stands for all."""

    def run(self, tree: Tree, plan: Plan, *, whole: bool) -> tuple[Spec, list[Coverage]]:
        """The spec with its observations. Unless it must be `whole`, it need hold only the ops with faults."""


def _kinds(cache: Cache, plan: Plan) -> Iterator[Registry]:
    """Each is imported only if those before it were not found."""
    from opspec.registries.paddle import Paddle

    yield Paddle(cache)
    from opspec.registries.python import Python

    yield Python(plan)
    from opspec.registries.torch import Torch

    yield Torch()


def detect(cache: Cache, plan: Plan, named: str | None, *trees: Tree) -> Registry:
    """The kind of registry that the first tree with one holds. If a kind is `named`, no other is looked for."""
    for tree in trees:
        for kind in _kinds(cache, plan):
            if named in (None, kind.name) and kind.is_in(tree):
                return kind
    wanted = ", or ".join(kind.looks_for for kind in _kinds(cache, plan) if named in (None, kind.name))
    raise OpspecError(f"no operator registry found in {trees[0].repo.path}; opspec looks for {wanted}")


def read_build(plan: Plan) -> Spec:
    """The spec of what is installed. Only PyTorch's ops are registered by importing other modules."""
    from opspec.registries.paddle import live as paddle
    from opspec.registries.torch import live as torch

    return torch.read_live(plan) if plan.imports else paddle.read_live(plan.python)
