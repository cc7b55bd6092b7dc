"""`opspec diff`."""

from pathlib import Path
from typing import TYPE_CHECKING

import click

from opspec.cli import common
from opspec.errors import OpspecError

if TYPE_CHECKING:
    from opspec.spec.report import Report


@click.command(short_help="Judge a change.")
@click.argument("sides", nargs=-1, required=True, metavar="BASE..HEAD | BASE | OLD NEW")
@click.option("--staged", is_flag=True, help="Compare BASE with the index, not the work tree.")
@click.option("--no-merge-base", is_flag=True, help="Compare with the tip of BASE itself.")
@common.report_format_option
@common.repo_option
@common.output_option
@common.run_code_option
@common.python_option
@common.cache_option
def diff(
    sides: tuple[str, ...],
    staged: bool,
    no_merge_base: bool,
    form: str | None,
    repo: Path,
    output: Path | None,
    run_code: bool,
    python: str | None,
    no_cache: bool,
) -> None:
    """Judge what a change does to the ops and their tests.

    \b
    opspec diff main..feature       what feature brings since the merge base
    opspec diff main                the same for the work tree
    opspec diff old.yaml new.yaml   two specs from `opspec generate`
    """

    def work() -> "Report":
        from opspec import gate
        from opspec.executor.sweep import Plan
        from opspec.policy import FILE, parse_policy
        from opspec.trees.repository import Repository
        from opspec.trees.revisions import file_at_base, resolve_range

        if len(sides) == 2 and not staged and not no_merge_base:
            return _judge_files(*sides)
        if len(sides) > 1:
            raise OpspecError("give BASE..HEAD, or BASE, or two spec files without --staged and --no-merge-base")
        repository = Repository(repo)
        base, head = resolve_range(repository, sides[0], merge_base=not no_merge_base, staged=staged)
        policy = parse_policy(file_at_base(repository, sides[0], FILE))
        with common.opened_cache(no_cache) as cache, common.progress_bar() as progress:
            plan = Plan(python=python, progress=progress)
            return gate.judge_trees(base, head, gate.Settings(cache, policy, run_code, plan))

    common.deliver(work, form, output)


def _judge_files(old: str, new: str) -> "Report":
    from msgspec.structs import replace

    from opspec.gate import judge_specs
    from opspec.registries.paddle.ci_files import parse_ci_file
    from opspec.spec.documents import parse_spec

    if not Path(old).exists() and not Path(new).exists():
        raise OpspecError(f"there are no spec files {old} and {new}; for two revisions, write {old}..{new}")
    texts = [(common.read_file(name), name) for name in (old, new)]
    report = judge_specs(*(parse_ci_file(*text) or parse_spec(*text) for text in texts))
    return replace(report, base=report.base or old, head=report.head or new)
