"""`opspec waive`, and what a waiver is worth."""

import json

import jsonschema
import pytest
import yaml

from tests.paddle_sources import OPS, op
from tests.support import ROOT, opspec, summary

BEFORE, CHANGED = op("Tensor x, int n = 1"), op("Tensor x, int n = 2")


@pytest.fixture
def branch(repo):
    repo.commit({OPS: BEFORE})
    repo.git("checkout", "--quiet", "-b", "feature")
    repo.commit({OPS: CHANGED})
    return repo


def waive(repo, *args):
    return opspec("waive", *args, "--repo", repo.path)


def waive_first(repo, reason="The old default was a typo."):
    result = waive(repo, repo.diff("main")["findings"][0]["fingerprint"][:8], "--reason", reason)
    assert result.exit_code == 0, result.stderr


def files(repo):
    return sorted((repo.path / ".opspec/waivers").glob("*"))


def land(repo):
    repo.commit({})
    repo.git("branch", "--force", "main")


def test_a_waiver_passes_and_is_shown(branch):
    waive_first(branch)
    (file,) = files(branch)
    jsonschema.validate(yaml.safe_load(file.read_text()), json.loads((ROOT / "specs/waiver.schema.json").read_text()))
    result = opspec("diff", "--repo", branch.path)
    assert result.exit_code == 0
    assert "waived attr-default-changed" in result.stdout
    assert "waiver: The old default was a typo." in result.stdout
    waive_first(branch, "Again.")
    assert files(branch) == [file]


def test_it_survives_a_rebase(branch):
    waive_first(branch)
    branch.commit({})
    branch.git("checkout", "--quiet", "main")
    branch.commit({OPS: op(name="first") + BEFORE})
    branch.git("rebase", "--quiet", "main", "feature")
    assert [finding["status"] for finding in branch.diff("main..feature")["findings"]] == ["waived"]


def test_it_holds_for_that_change_alone(branch):
    waive_first(branch)
    branch.write({OPS: op("Tensor x, int n = 3")})
    assert [rule for rule, *_ in summary(branch.diff("main")["findings"])] == ["attr-default-changed", "waiver-unused"]
    assert branch.diff("main")["verdict"] == "fail"
    waive(branch, "--prune")
    assert files(branch) == []


def test_a_spent_waiver_cannot_be_used_again(branch):
    waive_first(branch)
    land(branch)
    branch.write({OPS: BEFORE})
    land(branch)
    (spent,) = files(branch)
    branch.write({OPS: CHANGED, ".opspec/waivers/moved.yaml": "# Moved.\n" + spent.read_text()})
    assert [(f["rule"], f["status"]) for f in branch.diff("main")["findings"]] == [("attr-default-changed", "open")]
    waive_first(branch)
    assert branch.diff("main")["verdict"] == "pass"
    waive(branch, "--prune")
    assert [file.name for file in files(branch)] == [spent.name.replace(".yaml", "-2.yaml")]


def test_on_a_pull_request_it_needs_a_second_person(branch, monkeypatch):
    waive_first(branch)
    monkeypatch.setenv("GIT_PR_ID", "7")
    (finding,) = branch.diff("main")["findings"]
    assert (finding["status"], "other than the author" in finding["needs"]) == ("open", True)
    assert branch.diff("main", "--trust-waivers")["verdict"] == "pass"
    branch.write({"policy.yaml": "self_waive: true"})
    assert branch.diff("main", "--policy", branch.path / "policy.yaml")["verdict"] == "pass"
    branch.write({"policy.yaml": "self_waive: true\nowners: {attr-default-changed: ann}"})
    assert branch.diff("main", "--policy", branch.path / "policy.yaml")["verdict"] == "fail"


def test_a_waiver_as_people_type_it(branch):
    fingerprint = branch.diff("main")["findings"][0]["fingerprint"]
    text = f"\ufeffopspec: 1\r\nfingerprint: {fingerprint.upper()}\r\nreason: |\r\n  默认值\r\n  is wrong\r\n"
    branch.write({".opspec/waivers/mine.yml": text, ".opspec/waivers/README.md": "Not a waiver."})
    assert branch.diff("main")["findings"][0]["waiver"]["reason"] == "默认值 is wrong"
    branch.write({".opspec/waivers/mine.yml": text.replace("reason", "reson")})
    assert "mine.yml, line 3: there is no key 'reson'; the nearest is 'reason'" in branch.diff("main")["error"]
    land(branch)
    assert branch.diff("main")["verdict"] == "pass"


@pytest.mark.parametrize(
    ("args", "message"),
    [
        (["0000", "--reason", "x"], "no finding since main has the fingerprint '0000'"),
        (["0000"], "needs a reason"),
        (["0000", "--reason", " "], "needs a reason"),
        ([], "give fingerprints"),
        (["--unreleased"], "no tag names a release"),
    ],
)
def test_refusals(branch, args, message):
    result = waive(branch, *args)
    assert (result.exit_code, message in result.stderr, files(branch)) == (2, True, [])


def test_reverting_what_is_not_released(repo):
    repo.commit({OPS: op(name="old")})
    repo.git("tag", "v1.9")
    repo.commit({OPS: BEFORE + op("int a = 1", name="old")})
    repo.git("tag", "v1.10")
    repo.git("tag", "v1.10-rc1", "HEAD^")
    repo.commit({OPS: CHANGED + op("int a = 2", name="old") + op(name="new")})
    repo.git("checkout", "--quiet", "-b", "revert")
    repo.commit({OPS: BEFORE + op("int a = 3", name="old")})
    assert waive(repo, "--unreleased").exit_code == 0
    found = {f["op"]: (f["status"], f.get("waiver", {}).get("reason")) for f in repo.diff("main")["findings"]}
    accepted = "waived", "What this changes is not in the release v1.10."
    assert found == {"blend": accepted, "new": accepted, "old": ("open", None)}
