"""A library of ops declared with `opspec.library`. It is read by running it, in workers."""

import re
from pathlib import Path

import msgspec

from opspec.executor.plan import Plan
from opspec.executor.pool import Pool, workers
from opspec.executor.protocol import ClassDone, Died, Failed, RunTests
from opspec.executor.sweep import chosen, sweep
from opspec.spec.model import OpTestClass, Spec, Unread, digest
from opspec.spec.report import Coverage
from opspec.trees.tree import Files, Tree

_IMPORTS_LIBRARY = re.compile(r"^(?:(?:from|import) opspec\.library\b|from opspec import .*\blibrary\b)", re.MULTILINE)
_TEST = re.compile(r"(?:^|/)(?:test_[^/]*|[^/]*_test)\.py$")
_NOT_LIBRARY = re.compile(r"(?:^|/)(?:tests?|docs?|examples?|benchmarks?|\.\w+|site-packages)/|(?:^|/)conftest\.py$")


def _sources(tree: Tree) -> tuple[Files, list[str]]:
    """The Python files, and those of them that declare ops."""
    files = Files(tree, lambda path: path.endswith(".py"))
    candidates = [p for p in files.mentioning(["opspec"]) if not _TEST.search(p) and not _NOT_LIBRARY.search(p)]
    return files, [path for path in candidates if _IMPORTS_LIBRARY.search(files.text(path))]


class Python:
    name = "python"
    looks_for = "Python files that import opspec.library"
    runs_code = True
    has_silent_fallback = False

    def __init__(self, plan: Plan) -> None:
        self._plan = plan

    def is_in(self, tree: Tree) -> bool:
        return bool(_sources(tree)[1])

    def read(self, tree: Tree) -> Spec:
        return self.run(tree, self._plan, whole=True)[0]

    def read_changed(self, base: Tree, head: Tree) -> tuple[Spec, Spec]:
        return self.read(base), self.read(head)

    def touched(self, base: Tree, head: Tree) -> set[str] | None:
        return None  # Any Python file may bear on any op.

    def run(self, tree: Tree, plan: Plan, *, whole: bool) -> tuple[Spec, list[Coverage]]:
        files, modules = _sources(tree)
        with workers(plan, f"{__name__}.worker", modules) as pool:
            tree.export(pool.folder)
            described = pool.describe(f"cannot load the library at {tree.revision[:10]}")
            library = msgspec.convert(described.spec, Spec)
            names = chosen((op.name for op in library.ops), plan)
            observations, coverage = sweep(pool, [op for op in library.ops if op.name in names], described.absent, plan)
            tests, unread = _run_tests(pool, files) if whole and modules else ([], [])
        spec = Spec(
            opspec=1,
            registry=self.name,
            revision=tree.revision,
            default_grad_ops=tuple(op.name for op in library.ops if op.grad.maker == "default"),
            ops=library.ops,
            kernels=library.kernels,
            tests=tuple(sorted(tests, key=lambda test: (test.path, test.line, test.name))),
            observations=tuple(observations),
            unread=tuple(sorted(unread, key=lambda entry: entry.path)),
        )
        return spec, coverage


def _run_tests(pool: Pool, files: Files) -> tuple[list[OpTestClass], list[Unread]]:
    """Only files that may hold an `OpTest`: those that name it, or import from another file."""
    named = {Path(path).stem for path in files.mentioning(["OpTest"])}
    paths = [path for path in files.mentioning(["OpTest", *named]) if _TEST.search(path)]
    tests, unread = [], []
    for task, reply in pool.run(map(RunTests, paths)):
        assert isinstance(task, RunTests)
        if isinstance(reply, ClassDone):
            tests.append(msgspec.convert(reply.test, OpTestClass))
        elif isinstance(reply, Failed | Died):
            proof = digest(files.blobs[task.path])
            unread.append(Unread(path=task.path, line=getattr(reply, "line", 1), why=reply.why, digest=proof))
    return tests, unread
