"""Options, errors and output that the commands share."""

import contextlib
import os
import sys
import traceback
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import TYPE_CHECKING

import click

from opspec.errors import OpspecError

if TYPE_CHECKING:
    from opspec.executor.sweep import Progress
    from opspec.spec.model import Spec
    from opspec.spec.report import Report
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
report_format_option = click.option(
    "--format", "form", type=click.Choice(["text", "yaml", "json"]), help="[default: text, or by FILE's suffix]"
)
python_option = click.option(
    "--python", metavar="PATH", help="The interpreter that runs a Python library, or that has Paddle."
)
run_code_option = click.option("--run-code", is_flag=True, help="Allow running a Python library and its tests.")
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


def deliver(work: Callable[[], "Report"], form: str | None, output: Path | None) -> None:
    """Write the report, even if it only says why there is none, and exit with its status."""
    from opspec.reports import RENDERERS
    from opspec.spec.report import Report

    try:
        report = work()
    except Exception as error:
        report = Report.of_error(complain(error))
    try:
        emit(RENDERERS[chosen_format(form, output, "text")](report), output)
    except Exception as error:
        complain(error)
        sys.exit(2)
    sys.exit(report.exit_status)


def read_file(name: str) -> str:
    try:
        return Path(name).read_text(encoding="utf-8-sig")
    except OSError as error:
        raise OpspecError(f"cannot read {name}: {error.strerror}") from error
    except UnicodeDecodeError as error:
        raise OpspecError(f"cannot read {name}: it is not UTF-8 text (byte {error.start})") from error


@contextlib.contextmanager
def progress_bar() -> Iterator["Progress"]:
    """A bar on standard error for each sweep of the ops, if that is a terminal."""
    with contextlib.ExitStack() as stack:
        bars = []

        def show(done: int, total: int) -> None:
            if not done:
                stack.close()
                bar = click.progressbar(length=total, show_pos=True, file=sys.stderr, hidden=not sys.stderr.isatty())
                bars.append(stack.enter_context(bar))
            else:
                bars[-1].update(1)

        yield show


def emit_spec(spec: "Spec", form: str | None, output: Path | None) -> None:
    from opspec.registries.paddle.ci_files import to_default_grad_list, to_op_desc
    from opspec.spec.documents import to_json, to_yaml

    writers: dict[str, Callable[[Spec], str]] = {
        "json": to_json,
        "op-desc": to_op_desc,
        "default-grad": to_default_grad_list,
    }
    emit(writers.get(chosen_format(form, output, "yaml"), to_yaml)(spec), output)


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
