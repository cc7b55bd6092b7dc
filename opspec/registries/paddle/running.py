"""Running the kernels of an installed build, with the signatures of the source."""

import posixpath
from pathlib import Path

from opspec.adapters.brief import Brief
from opspec.errors import OpspecError
from opspec.executor.plan import Plan
from opspec.executor.pool import workers
from opspec.executor.sweep import chosen, sweep
from opspec.registries.paddle.briefs import Briefs
from opspec.registries.paddle.revision import Revision
from opspec.registries.recipes import Cookbook
from opspec.spec.model import Observation
from opspec.spec.report import Coverage

_HARNESS = ("test/legacy_test/op_test.py", "test/legacy_test/op.py", "test/legacy_test/testsuite.py")


def run_kernels(revision: Revision, plan: Plan) -> tuple[list[Observation], list[Coverage]]:
    with workers(plan, "opspec.adapters.paddle.worker") as pool:
        pool.start(len(plan.ops or ()) or plan.workers)
        briefs = Briefs(revision)
        if not briefs.forwards:
            raise OpspecError(
                "`opspec run` needs Paddle's own tree, with its op YAML; it cannot run a plugin's kernels"
            )
        cookbook = Cookbook("opspec.adapters.paddle", revision.tree)
        cookbook.check_names(set(briefs.forwards))
        ops = [briefs.op(name) for name in chosen(briefs.forwards, plan)]
        told = {op.name: cookbook.complete(b) if isinstance(b := briefs.of(op), Brief) else b for op in ops}
        _export_tests(revision, [path for b in told.values() if isinstance(b, Brief) for path in b.tests], pool.folder)
        return sweep(pool, ops, pool.describe("cannot import Paddle").absent, plan, told)


def _export_tests(revision: Revision, paths: list[str], folder: Path) -> None:
    """Those files, and all that they import."""
    tests = revision.tests
    starts = [*paths, *(path for path in _HARNESS if paths and path in tests.files.blobs)]
    needed = {used for path in starts for used in tests.inputs(path)}
    needed |= {f"{posixpath.dirname(path)}/__init__.py" for path in needed}
    revision.tree.only(lambda path: path in needed or path.startswith("test/white_list/")).export(folder)
