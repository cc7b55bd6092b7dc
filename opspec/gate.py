"""The flow from revisions to a report."""

from dataclasses import dataclass, field

from msgspec.structs import replace

from opspec.diff import changes
from opspec.diff.families import Families
from opspec.diff.faults import new_faults
from opspec.errors import OpspecError
from opspec.executor.sweep import Plan
from opspec.policy import Policy
from opspec.registries import Registry, detect
from opspec.registries.python import Python
from opspec.rules import findings
from opspec.spec.model import Spec
from opspec.spec.report import Report, Shard
from opspec.trees.cache import Cache
from opspec.trees.tree import Tree


@dataclass(frozen=True)
class Settings:
    """`policy` must come from a revision that the user trusts, since it can allow code to run."""

    cache: Cache = field(default_factory=lambda: Cache(None))
    policy: Policy = field(default_factory=Policy)
    run_code: bool = False
    plan: Plan = field(default_factory=Plan)

    def registry(self, *trees: Tree) -> Registry:
        found = detect(self.cache, self.plan, self.policy.registry, *trees)
        if found.runs_code and not self.run_code and self.policy.registry != found.name:
            raise OpspecError(
                f"reading a {found.name} registry runs the repository's code; "
                f"allow that with --run-code, or with `registry: {found.name}` in the base's opspec.yaml"
            )
        return found


def generate(tree: Tree, settings: Settings) -> Spec:
    return settings.registry(tree).read(tree)


def judge_trees(base: Tree, head: Tree, settings: Settings) -> Report:
    return judge_specs(*settings.registry(base, head).read_changed(base, head))


def judge_specs(base: Spec, head: Spec) -> Report:
    return Report.of(findings(changes(base, head)), base.revision, head.revision)


def run(tree: Tree, settings: Settings, *, with_tests: bool = False) -> tuple[Report, Spec]:
    registry, plan = settings.registry(tree), settings.plan
    if not isinstance(registry, Python):
        raise OpspecError(f"`opspec run` cannot run a {registry.name} registry; it runs Python libraries")
    spec, coverage = registry.run(tree, with_tests=with_tests)
    nothing = Spec(opspec=1, registry=spec.registry)
    report = Report.of(findings(new_faults(Families(nothing, spec), nothing, spec)), None, spec.revision)
    shard = Shard(*plan.shard, tuple(sorted(set(plan.devices)))) if plan.shard[1] > 1 else None
    return replace(report, coverage=tuple(coverage), shard=shard), spec
