"""A repository of the example library, with a faulty pull request."""

import shutil
from pathlib import Path

from opspec.trees.repository import Repository

EXAMPLE = Path(__file__).parent / "example"

_FAULTY_OP = """\
from opspec.library import op


@op(inputs=["X"], outputs=["Out"])
def swish(xp, x):
    return x / (1 + xp.exp(-x))


@swish.default_grad
def swish_grad(xp, saved, dout):
    gate = 1 / (1 + xp.exp(-saved["X"]))
    return {"X": dout * gate}  # The term from the gate's own slope is missing.
"""
_GRADLESS_TEST = """\
import numpy as np

import oplib.swish
from opspec.testing import OpTest


class TestSwish(OpTest):
    def setUp(self):
        x = np.linspace(-2, 2, 12)
        self.op_type, self.inputs, self.outputs = "swish", {"X": x}, {"Out": x / (1 + np.exp(-x))}

    def test_check_output(self):
        self.check_output()
"""


def create(folder: Path) -> None:
    """`main` holds the example library, and `add-swish`, which is checked out, adds an op with three faults."""
    shutil.copytree(EXAMPLE, folder, ignore=shutil.ignore_patterns("__pycache__"))
    (folder / ".gitignore").write_text("__pycache__/\n")
    repo = Repository.create(folder)
    _commit(repo, "Add the library")
    repo.run("checkout", "--quiet", "-b", "add-swish")
    (folder / "oplib/swish.py").write_text(_FAULTY_OP)
    (folder / "tests/test_swish.py").write_text(_GRADLESS_TEST)
    _commit(repo, "Add swish")


def _commit(repo: Repository, message: str) -> None:
    settings = ("user.name=opspec demo", "user.email=demo@example.invalid", "commit.gpgSign=false")
    repo.run("add", "--all")
    repo.run(
        *(word for setting in settings for word in ("-c", setting)), "commit", "--quiet", "--no-verify", "-m", message
    )
