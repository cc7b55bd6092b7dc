"""`opspec generate`."""

import sys
from pathlib import Path

import click

from opspec.cli import common


@click.command(short_help="Write the spec of one revision.")
@click.argument("revision", required=False, metavar="[REV]")
@click.option("--format", "form", type=click.Choice(["yaml", "json"]), help="[default: yaml, or by FILE's suffix]")
@common.repo_option
@common.output_option
@common.run_code_option
@common.python_option
@common.cache_option
def generate(
    revision: str | None,
    form: str | None,
    repo: Path,
    output: Path | None,
    run_code: bool,
    python: str | None,
    no_cache: bool,
) -> None:
    """Write the ops and op tests of REV: by default of the work tree, or of HEAD in a bare repository."""
    from opspec import gate
    from opspec.executor.sweep import Plan
    from opspec.policy import FILE, parse_policy
    from opspec.trees.repository import Repository
    from opspec.trees.revisions import file_at_base, resolve_revision

    try:
        repository = Repository(repo)
        tree = resolve_revision(repository, revision)
        # What is checked out stands for the base, so that REV cannot allow its own code to run.
        if revision is None:
            policy = parse_policy(tree.text_of(FILE))
        else:
            has_head = repository.ask("rev-parse", "--verify", "--quiet", "HEAD")
            policy = parse_policy(file_at_base(repository, "HEAD", FILE) if has_head else None)
        with common.opened_cache(no_cache) as cache, common.progress_bar() as progress:
            spec = gate.generate(tree, gate.Settings(cache, policy, run_code, Plan(python=python, progress=progress)))
        common.emit_spec(spec, form, output)
    except Exception as error:
        common.complain(error)
        sys.exit(2)
    if spec.unread:
        click.echo(f"opspec: {len(spec.unread)} could not be read; the spec lists them under `unread`", err=True)
