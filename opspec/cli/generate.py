"""`opspec generate`."""

import sys
from pathlib import Path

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


@click.command(short_help="Write the spec of one revision.")
@click.argument("revision", required=False, metavar="[REV]")
@click.option("--format", "form", type=click.Choice(["yaml", "json"]), help="[default: yaml, or by FILE's suffix]")
@repo_option
@output_option
@cache_option
def generate(revision: str | None, form: str | None, repo: Path, output: Path | None, no_cache: bool) -> None:
    """Write the ops and op tests of REV: by default of the work tree, or of HEAD in a bare repository."""
    from opspec import gate
    from opspec.spec.documents import to_json, to_yaml
    from opspec.trees.repository import Repository
    from opspec.trees.revisions import resolve_revision

    try:
        with opened_cache(no_cache) as cache:
            spec = gate.generate(resolve_revision(Repository(repo), revision), cache)
        emit(to_json(spec) if chosen_format(form, output, "yaml") == "json" else to_yaml(spec), output)
    except Exception as error:
        complain(error)
        sys.exit(2)
    if spec.unread:
        click.echo(f"opspec: {len(spec.unread)} could not be read; the spec lists them under `unread`", err=True)
