"""The commands: parse, call, print. Each imports what it needs as it runs, so that `--help` is quick."""

import gc

import click

from opspec.cli.diff import diff
from opspec.cli.generate import generate


@click.group(context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(package_name="opspec")
def main() -> None:
    """The pull-request gate for operator libraries.

    Exit status: 0 if there is no open error, 1 if there is, 2 if the command could not run.
    """
    gc.set_threshold(200_000, 50, 100)  # Syntax trees are many small objects that are in no cycle.


main.add_command(diff)
main.add_command(generate)
