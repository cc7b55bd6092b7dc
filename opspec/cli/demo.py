"""`opspec demo`."""

import tempfile
from pathlib import Path

import click

from opspec.cli.common import failing_clearly
from opspec.cli.diff import diff
from opspec.cli.run import run


@click.command(short_help="Show the gate and the executor at work.")
@click.option(
    "--keep", type=click.Path(path_type=Path), metavar="FOLDER", help="Make the repository here, and keep it."
)
def demo(keep: Path | None) -> None:
    """Make a git repository of the example library with a faulty pull request, and judge it."""
    from opspec.demo import create

    if keep and keep.exists():
        raise click.BadParameter(f"{keep} already exists", param_hint="--keep")
    with tempfile.TemporaryDirectory(prefix="opspec-") as temporary:
        folder = keep or Path(temporary) / "demo"
        with failing_clearly():
            create(folder)
        click.echo("The branch add-swish adds an op with the default grad maker, a wrong backward and no check of it.")
        for command, arguments in ((diff, ["main..add-swish"]), (run, ["add-swish"])):
            click.secho(f"\n$ opspec {command.name} {' '.join(arguments)}", bold=True)
            try:
                command.main([*arguments, "--repo", str(folder)], standalone_mode=False)
            except SystemExit as end:
                if end.code not in (0, 1):
                    raise
