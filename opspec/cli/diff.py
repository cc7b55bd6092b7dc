"""`opspec diff`."""

import sys
from pathlib import Path
from typing import TYPE_CHECKING

import click

from opspec.cli.common import (
    cache_option,
    chosen_format,
    complain,
    emit,
    opened_cache,
    output_option,
    repo_option,
)
from opspec.errors import OpspecError

if TYPE_CHECKING:
    from opspec.spec.model import Spec
    from opspec.spec.report import Report


@click.command(short_help="Judge a change.")
@click.argument("sides", nargs=-1, required=True, metavar="BASE..HEAD | BASE | OLD NEW")
@click.option("--staged", is_flag=True, help="Compare BASE with the index, not the work tree.")
@click.option("--no-merge-base", is_flag=True, help="Compare with the tip of BASE itself.")
@click.option(
    "--format",
    "form",
    type=click.Choice(["text", "yaml", "json"]),
    help="[default: text, or by FILE's suffix]",
)
@repo_option
@output_option
@cache_option
def diff(
    sides: tuple[str, ...],
    staged: bool,
    no_merge_base: bool,
    form: str | None,
    repo: Path,
    output: Path | None,
    no_cache: bool,
) -> None:
    """Judge what a change does to the ops and their tests.

    \b
    opspec diff main..feature       what feature brings since the merge base
    opspec diff main                the same for the work tree
    opspec diff old.yaml new.yaml   two specs from `opspec generate`
    """
    from opspec.reports import RENDERERS
    from opspec.spec.report import Report

    try:
        if len(sides) == 1:
            report = _judge_range(sides[0], repo, staged, not no_merge_base, no_cache)
        elif len(sides) == 2 and not staged and not no_merge_base:
            report = _judge_files(*sides)
        else:
            raise OpspecError("give BASE..HEAD, or BASE, or two spec files without --staged and --no-merge-base")
    except Exception as error:
        report = Report.of_error(complain(error))
    try:
        emit(RENDERERS[chosen_format(form, output, "text")](report), output)
    except Exception as error:
        complain(error)
        sys.exit(2)
    sys.exit(report.exit_status)


def _judge_range(text: str, repo: Path, staged: bool, merge_base: bool, no_cache: bool) -> "Report":
    from opspec.gate import judge_trees
    from opspec.trees.repository import Repository
    from opspec.trees.revisions import resolve_range

    base, head = resolve_range(Repository(repo), text, merge_base=merge_base, staged=staged)
    with opened_cache(no_cache) as cache:
        return judge_trees(base, head, cache)


def _judge_files(old: str, new: str) -> "Report":
    from msgspec.structs import replace

    from opspec.gate import judge_specs

    if not Path(old).exists() and not Path(new).exists():
        raise OpspecError(f"there are no spec files {old} and {new}; for two revisions, write {old}..{new}")
    report = judge_specs(_read_spec(old), _read_spec(new))
    return replace(report, base=report.base or old, head=report.head or new)


def _read_spec(name: str) -> "Spec":
    from opspec.spec.documents import parse_spec

    try:
        return parse_spec(Path(name).read_text(encoding="utf-8-sig"), name)
    except OSError as error:
        raise OpspecError(f"cannot read {name}: {error.strerror}") from error
    except UnicodeDecodeError as error:
        raise OpspecError(f"cannot read {name}: it is not UTF-8 text (byte {error.start})") from error
