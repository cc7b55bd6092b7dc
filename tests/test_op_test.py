"""`OpTest` under real test runners."""

import os
import re
import subprocess
import sys

import pytest

from opspec.demo import EXAMPLE
from opspec.testing import skip_check_grad_ci

SOURCE = """
import unittest
import numpy as np
import oplib
from opspec.testing import OpTest, skip_check_grad_ci

class TestAChecked(OpTest):
    def setUp(self):
        self.op_type, self.inputs, self.outputs = "scale", {"X": np.ones(3)}, {"Out": np.full(3, 2.0)}
    def test_a(self): self.check_output()
    def test_b(self): self.check_output()
    def test_c(self): self.check_output()
    def test_grad(self): self.check_grad(["X"], "Out")

class TestBEmptied(TestAChecked):
    @classmethod
    def tearDownClass(cls): pass
    def test_grad(self): pass

@skip_check_grad_ci(reason="For inference only.")
class TestCMarked(TestBEmptied): pass

class TestDSkipped(TestAChecked):
    @unittest.skip("slow")
    def test_grad(self): super().test_grad()

class TestEIntegers(TestBEmptied):
    def setUp(self):
        self.op_type, self.inputs = "add", {"X": np.arange(2), "Y": np.arange(2)}
        self.outputs = {"Out": np.array([0, 2])}

class TestFNoBackward(TestBEmptied):
    def setUp(self):
        self.op_type, self.inputs = "assert_finite", {"X": np.ones(3)}

@skip_check_grad_ci(reason="It lifts only that demand.")
class TestGWrong(OpTest):
    op_type, inputs, outputs = "scale", {"X": np.ones(3)}, {"Out": np.array([2.0, 2.5, 2.0])}
    def test_a(self): self.check_output()
"""


def run(tmp_path, *command):
    (tmp_path / "test_it.py").write_text(SOURCE)
    environment = {k: v for k, v in os.environ.items() if not k.startswith("PYTEST")} | {"PYTHONPATH": str(EXAMPLE)}
    options = {"cwd": tmp_path, "env": environment, "stdout": subprocess.PIPE, "stderr": subprocess.STDOUT}
    done = subprocess.run([sys.executable, "-m", *command], text=True, check=False, **options)
    return done.returncode, done.stdout


@pytest.mark.parametrize("runner", [["unittest"], ["pytest"], ["pytest", "-n", "3", "--maxschedchunk=1"]])
def test_only_gradless_classes_fail_at_teardown(tmp_path, runner):
    status, output = run(tmp_path, *runner)
    assert status == 1
    assert set(re.findall(r"(Test\w+) never checks the gradient of scale", output)) == {"TestBEmptied", "TestDSkipped"}
    assert "output-mismatch: op scale on cpu, seed 0: In float64, Out[1] is 2.0, not 2.5" in output


@pytest.mark.parametrize(
    "command",
    [
        ["unittest", "test_it.TestAChecked.test_a"],
        ["unittest", "test_it.TestBEmptied.test_a"],
        ["pytest", "test_it.py::TestAChecked::test_a"],
        ["pytest", "-k", "TestAChecked and not grad"],
    ],
)
def test_running_some_tests_by_name_does_not_trip_it(tmp_path, command):
    status, output = run(tmp_path, *command)
    assert status == 0, output


@pytest.mark.parametrize("arguments", [(), (" ",), (type("Case", (), {}),)])
def test_a_skip_needs_a_reason(arguments):
    with pytest.raises(TypeError, match="needs a reason"):
        skip_check_grad_ci(*arguments)
