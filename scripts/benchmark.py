"""Time the installed `opspec diff` with an empty cache, on commits of a Paddle clone."""

import os
import statistics
import subprocess
import tempfile
import time
from pathlib import Path

import click

OPS_AND_TESTS = (
    "paddle/fluid/operators",
    "paddle/phi/ops/yaml",
    "paddle/phi/api/yaml",
    "*/test_*_op*.py",
)


def measure(command: list[str]) -> tuple[float, float]:
    """The seconds and the peak megabytes of one run."""
    with tempfile.TemporaryDirectory() as cache:
        start = time.perf_counter()
        environment = {**os.environ, "OPSPEC_CACHE_DIR": cache}
        with subprocess.Popen(command, stdout=subprocess.DEVNULL, env=environment) as process:
            _, status, usage = os.wait4(process.pid, 0)
        if os.waitstatus_to_exitcode(status) not in (0, 1):
            raise click.ClickException(f"{' '.join(command)} could not run")
        return time.perf_counter() - start, usage.ru_maxrss / 1024


def summary(title: str, runs: list[tuple[float, float]]) -> str:
    seconds, megabytes = sorted(run[0] for run in runs), [run[1] for run in runs]
    return (
        f"{title} ({len(runs)} runs): median {statistics.median(seconds):.2f} s, "
        f"95th percentile {seconds[int(0.95 * (len(runs) - 1))]:.2f} s, worst {seconds[-1]:.2f} s; "
        f"median {statistics.median(megabytes):.0f} MB, worst {max(megabytes):.0f} MB"
    )


@click.command()
@click.argument("clone", type=click.Path(path_type=Path, exists=True))
@click.option("--tip", default="HEAD", show_default=True)
@click.option("--commits", default=100, show_default=True)
@click.option("--opspec", default="opspec", show_default=True, help="The program to time.")
def main(clone: Path, tip: str, commits: int, opspec: str) -> None:
    def log(*paths: str) -> list[str]:
        command = ["git", "-C", str(clone), "rev-list", "--first-parent", f"-{commits}", tip, "--", *paths]
        return subprocess.check_output(command, text=True).split()

    def diffs(chosen: list[str]) -> list[tuple[float, float]]:
        return [measure([opspec, "diff", f"{commit}^..{commit}", "--repo", str(clone)]) for commit in chosen]

    touching = log(*OPS_AND_TESTS)
    click.echo(summary("diff, ops or op tests touched", diffs(touching)))
    click.echo(summary("diff, other commits", diffs([commit for commit in log() if commit not in touching])))
    click.echo(summary("generate", [measure([opspec, "generate", tip, "--repo", str(clone)])]))


if __name__ == "__main__":
    main()
