"""Reads PaddlePaddle's ops and op tests from source."""

from msgspec.structs import replace

from opspec.executor.plan import Plan
from opspec.registries.paddle.narrowing import narrow
from opspec.registries.paddle.revision import Revision, Selection, Shelves
from opspec.spec.model import Spec
from opspec.spec.report import Coverage
from opspec.trees.cache import Cache
from opspec.trees.tree import Tree


class Paddle:
    name = "paddle"
    runs_code = False
    has_silent_fallback = False
    looks_for = "Paddle's op YAML (paddle/phi/ops/yaml), C++ operators, custom ops or plugin kernels"

    def __init__(self, cache: Cache) -> None:
        self._shelves = Shelves(cache)
        self._revisions: dict[Tree, Revision] = {}

    def _revision(self, tree: Tree) -> Revision:
        if tree not in self._revisions:
            self._revisions[tree] = Revision(tree, self._shelves)
        return self._revisions[tree]

    def is_in(self, tree: Tree) -> bool:
        revision = self._revision(tree)
        return revision.core or bool(
            revision.kernels.files.mentioning(["PD_BUILD_OP", "PD_BUILD_PHI_KERNEL", "PD_REGISTER_PLUGIN_KERNEL"])
        )

    def read(self, tree: Tree) -> Spec:
        revision = self._revision(tree)
        return revision.spec(revision.everything())

    def read_changed(self, base: Tree, head: Tree) -> tuple[Spec, Spec]:
        before, after = self._revision(base), self._revision(head)
        selection = narrow(before, after)
        return before.spec(selection), after.spec(selection)

    def touched(self, base: Tree, head: Tree) -> set[str]:
        from opspec.registries.paddle.touched import touched_ops

        return touched_ops(self._revision(base), self._revision(head))

    def run(self, tree: Tree, plan: Plan, *, whole: bool) -> tuple[Spec, list[Coverage]]:
        from opspec.registries.paddle.running import run_kernels

        revision = self._revision(tree)
        observations, coverage = run_kernels(revision, plan)
        selection = revision.everything() if whole else Selection({seen.op for seen in observations if seen.faults})
        return replace(revision.spec(selection), observations=tuple(observations)), coverage
