"""The flow from revisions to a report."""

from opspec.diff import changes
from opspec.registries import detect
from opspec.rules import findings
from opspec.spec.model import Spec
from opspec.spec.report import Report
from opspec.trees.cache import Cache
from opspec.trees.tree import Tree


def generate(tree: Tree, cache: Cache) -> Spec:
    return detect(cache, tree).read(tree)


def judge_trees(base: Tree, head: Tree, cache: Cache) -> Report:
    return judge_specs(*detect(cache, base, head).read_changed(base, head))


def judge_specs(base: Spec, head: Spec) -> Report:
    return Report.of(findings(changes(base, head)), base.revision, head.revision)
