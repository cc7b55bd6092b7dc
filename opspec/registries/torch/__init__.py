"""Reads the ops that a library registers with PyTorch's dispatcher, from source."""

from functools import cache

from opspec.executor.plan import Plan
from opspec.registries.torch.library import Library
from opspec.registries.torch.narrowing import read_changed
from opspec.spec.model import Spec
from opspec.spec.report import Coverage
from opspec.trees.tree import Tree


class Torch:
    name = "torch"
    runs_code = False
    has_silent_fallback = True
    looks_for = "TORCH_LIBRARY blocks, torch.library calls or native_functions.yaml"

    def __init__(self) -> None:
        self._library = cache(Library)

    def is_in(self, tree: Tree) -> bool:
        own = self._library(tree).own
        return any(path.endswith("native_functions.yaml") for path in own.blobs) or own.mentions(
            ["TORCH_LIBRARY", "torch.library", "from torch import library", "torch::RegisterOperators"]
        )

    def read(self, tree: Tree) -> Spec:
        library = self._library(tree)
        return library.spec(library.own.blobs)

    def read_changed(self, base: Tree, head: Tree) -> tuple[Spec, Spec]:
        return read_changed(self._library(base), self._library(head))

    def touched(self, base: Tree, head: Tree) -> set[str] | None:
        """A kernel's source is not traced, so any change to the library's code may touch any op."""
        return None if self._library(base).own.differing_from(self._library(head).own) else set()

    def run(self, tree: Tree, plan: Plan, *, whole: bool) -> tuple[Spec, list[Coverage]]:
        from opspec.registries.torch.running import run_kernels

        return run_kernels(self._library(tree), self.read(tree), plan)
