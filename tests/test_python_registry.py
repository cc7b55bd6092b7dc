"""`generate` and `diff` on a Python library, in real workers."""

import json
import subprocess

import pytest

from opspec.rules import RULES
from tests.support import opspec, report_of, summary

POLICY = {"opspec.yaml": "registry: python\n"}
LIB, TEST = "src/lib/__init__.py", "tests/test_lib.py"
TESTS = """\
import numpy as np
import lib
from opspec.testing import OpTest

class TestTwice(OpTest):
    op_type, inputs = "twice", {"X": np.ones(3)}

    def test_grad(self):
        self.check_grad(["X"], "Out")
"""


def library(options="", kernel="2 * x", keeps="", backward="2 * dout", more=""):
    return f"""\
import ctypes, os, time
import numpy as np
from opspec.library import Attr, Case, op

@op(inputs=["X"], outputs=["Out"], {options})
def twice(xp, x, **attrs):
    print("Kernels may print.")
    return {kernel}

@twice.grad(keeps=[{keeps}])
def twice_grad(xp, saved, dout, **attrs):
    return {{"X": {backward}}}

twice.reference(lambda x, **attrs: x + x)
twice.cases(lambda rng: [Case(name, {{"X": rng.normal(size=n)}}) for name, n in (("small", 2), ("large", 5))])
{more}
"""


CPU_ONLY, WIDE = library('device="cpu"'), library('dtypes=["float64"]')
HALF_TOO = library('dtypes=["float16", "float32", "float64"]')
READS_X = library(keeps='"X"', backward='2 * dout + 0 * saved["X"]')
OWN_GPU = library('device="cpu"', more='twice.kernel("gpu")(lambda xp, x: x + x)')

# The rule: the base, the change that it reports, and the near miss. The last two have tests of their own.
LIBRARY_CASES = {
    "kernel-removed": (library(), CPU_ONLY, OWN_GPU),
    "kernel-added": (CPU_ONLY, library(), library('device="cpu"', kernel="x * 2")),
    "kernel-dtype-removed": (HALF_TOO, library(), HALF_TOO + "# A comment."),
    "kernel-dtype-added": (WIDE, library(), WIDE + 'twice.kernel("gpu", ["float64"])(lambda xp, x: x + x)'),
    "output-mismatch": (library(), library(kernel="2 * x + 1"), library(kernel="x + x")),
    "grad-mismatch": (library(), library(backward="dout"), library(backward="dout + dout")),
    "mode-mismatch": (library(), library(backward='2 * dout + 0 * saved["X"]'), library(backward="2.0 * dout")),
    "kernel-crash": (library(), library(kernel="2 * x, x"), library(kernel="(2 * x,)")),
    "keeps-unused": (READS_X, library(keeps='"X"'), library()),
    "device-mismatch": None,
    "kernel-timeout": None,
}


@pytest.mark.parametrize("rule", [rule for rule, case in LIBRARY_CASES.items() if case])
def test_rule_and_near_miss(repo, rule):
    base, failing, near = (repo.commit(POLICY | {LIB: source}) for source in LIBRARY_CASES[rule])
    found = repo.diff(f"{base}..{failing}")["findings"]
    assert {(f["rule"], f["severity"], f["op"], f["path"], f["line"]) for f in found} == {
        (rule, RULES[rule].severity, "twice", LIB, 5)
    }
    assert repo.diff(f"{base}..{near}")["findings"] == []


def test_spec_holds_declarations_tests_and_observations(repo):
    spec = repo.read(POLICY | {LIB: library('attrs=[Attr("k", list[int], [1])]', keeps='"X"'), TEST: TESTS})
    assert spec["ops"][0]["attrs"] == [{"name": "k", "type": "int64[]", "default": [1]}]
    assert [(test["name"], test["line"], test["op"], test["grad"]) for test in spec["tests"]] == [
        ("TestTwice", 5, "twice", "checked")
    ]
    seen = spec["observations"][0]
    assert (seen["device"], seen["dtypes"], seen.get("needs")) == ("cpu", ["float32", "float64"], None)
    assert seen["shapes"] == [{"case": "small", "outputs": {"Out": [2]}}, {"case": "large", "outputs": {"Out": [5]}}]
    assert "40 bytes in the case large; write keeps=[]" in seen["faults"][0]["message"]
    assert repo.spec("HEAD") == spec


@pytest.mark.parametrize(("path", "line"), [("lib.py", "import lib"), ("space/lib.py", "from space.lib import twice")])
def test_other_layouts(repo, path, line):
    spec = repo.read(POLICY | {path: library(), TEST: TESTS.replace("import lib", line)})
    assert [test["grad"] for test in spec["tests"]] == ["checked"]


def test_tests_are_judged_by_what_they_really_do(repo):
    dodge = TESTS.replace("        self.check", "        if int('0'):\n            self.check")
    found = repo.judge(POLICY | {LIB: library(), TEST: TESTS}, {TEST: dodge})
    assert summary(found) == [("op-untested", "twice", ""), ("test-gradless", "twice", "TestTwice")]


def test_signatures_are_judged_and_old_faults_are_not(repo):
    before = POLICY | {LIB: library('attrs=[Attr("k", int, 1)]', backward="dout")}
    assert summary(repo.judge(before, {LIB: library(backward="dout")})) == [("attr-removed", "twice", "k")]


def test_specs_from_machines_with_other_devices(repo, tmp_path):
    plain = repo.read(POLICY | {LIB: OWN_GPU})
    plain["observations"] = plain["observations"][:1]
    fault = {"rule": "device-mismatch", "message": "It differs"}
    files = {
        "cpu": plain,
        "gpu": plain | {"observations": [*plain["observations"], {"op": "twice", "device": "gpu"}]},
        "bad": plain | {"observations": [*plain["observations"], {"op": "twice", "device": "gpu", "faults": [fault]}]},
    }
    for name, spec in files.items():
        (tmp_path / name).write_text(json.dumps(spec))
    for old, new in (("cpu", "gpu"), ("gpu", "cpu"), ("cpu", "bad")):
        assert report_of(tmp_path / old, tmp_path / new)["findings"] == []
    assert summary(report_of(tmp_path / "gpu", tmp_path / "bad")["findings"]) == [("device-mismatch", "twice", "")]


def test_code_runs_only_on_the_opt_in_of_the_base(repo, tmp_path):
    trace = tmp_path / "ran"
    base = repo.commit({LIB: library()})
    head = repo.commit(POLICY | {LIB: library(more=f"open({str(trace)!r}, 'w').close()")})
    repo.git("checkout", "--quiet", base)
    assert "--run-code" in repo.diff(f"{base}..{head}")["error"]
    assert opspec("generate", head, "--repo", repo.path).exit_code == 2
    assert not trace.exists()
    assert repo.diff(f"{base}..{head}", "--run-code")["verdict"] == "pass"
    assert trace.exists()
    assert not (tmp_path / "cache").exists()


def test_the_opt_in_is_read_at_the_tip_of_the_base(repo):
    fork, head = repo.commit(POLICY | {LIB: library()}), repo.commit({LIB: WIDE})
    repo.git("checkout", "--quiet", fork)
    assert repo.diff(f"{repo.commit({'opspec.yaml': None})}..{head}")["verdict"] == "error"


@pytest.mark.parametrize(
    ("text", "cause"), [("registry: pyton", "'pyton'; the nearest is 'python'"), ("- a", "opspec.yaml")]
)
def test_bad_policy(repo, text, cause):
    repo.commit({"opspec.yaml": text, LIB: library()})
    assert cause in repo.diff("HEAD")["error"]


def test_workers_get_no_secrets(repo, tmp_path, monkeypatch):
    for name in ("GITHUB_TOKEN", "INNOCENT_NAME"):
        monkeypatch.setenv(name, "hunter2")
    dump = tmp_path / "environment"
    repo.read(POLICY | {LIB: library(more=f"open({str(dump)!r}, 'w').write(repr(os.environ))")})
    assert "PATH" in dump.read_text()
    assert "hunter2" not in dump.read_text()


@pytest.mark.parametrize(
    ("more", "cause"),
    [
        ("import absent", f"{LIB}:16: ModuleNotFoundError: No module named 'absent'"),
        ("op('twice')(print)", f"op twice: it is already declared, at {LIB}:5"),
        ("def broken(:", "SyntaxError"),
        ("raise SystemExit(0)", "SystemExit"),
        ("os._exit(0)", "exited with status 0"),
    ],
)
def test_library_that_cannot_be_loaded(repo, more, cause):
    repo.commit(POLICY | {LIB: library()})
    repo.write({LIB: library(more=more)})
    assert cause in repo.diff("HEAD")["error"]


@pytest.mark.parametrize("ending", ["import absent", "import os; os.abort()"])
def test_test_file_that_cannot_be_run(repo, ending):
    (finding,) = repo.judge(POLICY | {LIB: library(), TEST: TESTS}, {TEST: TESTS + ending})
    assert (finding["rule"], finding["path"]) == ("unreadable-registration", TEST)


def test_a_path_cannot_lead_out_of_the_export(repo):
    repo.commit(POLICY | {LIB: library()})
    listing = f"{repo.git('ls-tree', 'HEAD')}\n040000 tree {repo.git('rev-parse', 'HEAD:src')}\t..\n"
    tree = subprocess.check_output(["git", "mktree"], input=listing, cwd=repo.path, text=True).strip()
    head = repo.git("commit-tree", tree, "-p", "HEAD", "-m", "escape")
    assert "would lead out of the tree" in repo.diff(f"HEAD..{head}")["error"]
