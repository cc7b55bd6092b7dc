"""Check that a narrowed diff gives the findings of two whole specs, on commits of a real clone."""

import sys
from pathlib import Path

import click

from opspec import gate
from opspec.policy.model import Policy
from opspec.trees.cache import Cache, default_folder
from opspec.trees.repository import Repository
from opspec.trees.revisions import resolve_range


@click.command()
@click.argument("clone", type=click.Path(path_type=Path))
@click.argument("log_options", nargs=-1)
@click.option("--commits", default=100, show_default=True)
@click.option("--every", default=1, show_default=True, help="Take every Nth commit.")
def main(clone: Path, log_options: tuple[str, ...], commits: int, every: int) -> None:
    """LOG_OPTIONS, after `--`, choose the commits as they would for `git log`."""
    listing = Repository(clone).run("log", "--first-parent", "--format=%H", f"-{commits * every}", *log_options)
    chosen = listing.decode().split()[::every]
    equal = with_findings = 0
    for commit in chosen:
        change = resolve_range(Repository(clone), f"{commit}^..{commit}")
        narrowed = gate.judge_range(change, gate.Settings())
        cache = Cache(default_folder())
        base, head = (gate.generate(tree, gate.Settings(cache)) for tree in (change.base, change.head))
        whole = gate.judge_specs(base, head, Policy())
        cache.close()
        equal += narrowed == whole
        with_findings += bool(whole.findings)
        for finding in set(narrowed.findings) ^ set(whole.findings):
            side = "whole" if finding in whole.findings else "narrowed"
            click.echo(f"{commit[:10]}: only {side}: {finding.rule} {finding.op} {finding.message}")
    click.echo(f"{equal} of {len(chosen)} commits equal; {with_findings} had findings")
    sys.exit(equal != len(chosen))


if __name__ == "__main__":
    main()
