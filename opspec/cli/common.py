"""Options, errors and output that the commands share."""

import contextlib
import os
import sys
import traceback
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING

import click

from opspec.errors import OpspecError

if TYPE_CHECKING:
    from opspec.trees.cache import Cache

repo_option = click.option(
    "--repo",
    type=click.Path(path_type=Path),
    default=".",
    metavar="PATH",
    help="The repository, which may be bare.  [default: the current one]",
)
output_option = click.option(
    "--output",
    "-o",
    type=click.Path(path_type=Path),
    metavar="FILE",
    help="Write here, not to standard output.",
)
cache_option = click.option("--no-cache", is_flag=True, help="Neither read nor write the cache.")


def chosen_format(given: str | None, output: Path | None, default: str) -> str:
    by_suffix = {".json": "json", ".yaml": "yaml", ".yml": "yaml"}
    return given or by_suffix.get(output.suffix if output else "", default)


@contextlib.contextmanager
def opened_cache(disabled: bool) -> Iterator["Cache"]:
    from opspec.trees.cache import Cache, default_folder

    with contextlib.closing(Cache(None if disabled else default_folder())) as cache:
        yield cache


def complain(error: Exception) -> str:
    """Print why a command could not run, and return the message. A bug must not look like a verdict either."""
    from opspec.reports.text import printable

    message = str(error)
    if not isinstance(error, OpspecError):
        place = traceback.extract_tb(error.__traceback__)[-1]
        message = f"internal error at {Path(place.filename).name}:{place.lineno}: {error!r}; please report it"
    click.echo(f"opspec: {printable(message)}", err=True)
    return printable(message)


def emit(document: str, output: Path | None) -> None:
    """Print a document, or replace a file with it in one step."""
    if output is None or str(output) == "-":
        colour = sys.stdout.isatty() and not os.environ.get("NO_COLOR")
        click.echo((document if colour else click.unstyle(document)).encode(), nl=False)
        return
    try:
        if output.is_dir():
            raise IsADirectoryError(0, "it is a folder")
        with click.open_file(output, "wb", atomic=output.is_file() or not output.exists()) as file:
            file.write(click.unstyle(document).encode())
    except OSError as error:
        raise OpspecError(f"cannot write {output}: {error.strerror}") from error
