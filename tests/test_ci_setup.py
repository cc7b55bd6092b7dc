"""`opspec init`, the action, the pre-commit hook, and the range that a CI job implies."""

import contextlib
import json
import os
import re
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
import yaml

from opspec.policy.model import Policy, parse_policy
from tests.fake_forges import TOKEN, GitHub
from tests.paddle_sources import OPS, op
from tests.support import ROOT, Repo, opspec, summary

BIN = Path(sys.executable).parent
LIBRARY = {"oplib.py": "from opspec.library import op\n"}
CHANGED = [("attr-default-changed", "blend", "n")]


def run(*command, **options):
    return subprocess.run(list(map(str, command)), capture_output=True, text=True, check=False, **options)


def fits(schema, file):
    done = run(BIN / "check-jsonschema", "--builtin-schema", f"vendor.{schema}", file)
    assert done.returncode == 0, done.stdout


@pytest.mark.parametrize("forge", ["github", "gitlab", "gitea"])
@pytest.mark.parametrize(("files", "registry"), [({OPS: op()}, "paddle"), (LIBRARY, "python")])
def test_init(repo, forge, files, registry):
    repo.commit(files)
    repo.git("remote", "add", "origin", f"git@{forge}.example.invalid:lib/ops.git")
    assert "OPSPEC_SOURCE" in opspec("init", "--repo", repo.path).stdout
    policy = (repo.path / "opspec.yaml").read_text()
    assert parse_policy(policy) == Policy(registry=registry)
    assert parse_policy(re.sub(r"(?m)^# (?=\w+:| )", "", policy)).self_waive  # Its examples are valid too.
    (file,) = repo.path.glob(f".{forge}/**/opspec.yml")
    fits("gitlab-ci" if forge == "gitlab" else "github-workflows", file)
    workflow = yaml.safe_load(file.read_text())
    jobs = [json.dumps(job) for job in workflow.get("jobs", workflow).values()]
    (posting,) = (job for job in jobs if "opspec post" in job)
    assert ("--no-run-code" in posting, "opspec diff" in posting) == (registry == "paddle",) * 2
    assert not any("token" in job for job in jobs if "--run-code" in job)


def test_init_overwrites_nothing(repo):
    mine = {"opspec.yaml": "# Mine.", ".gitlab-ci.yml": "# Mine.", ".gitlab/opspec.yml": "# Mine."}
    repo.commit({OPS: op(), **mine})
    assert "kept opspec.yaml" in opspec("init", "--repo", repo.path).stdout
    assert repo.git("status", "--porcelain") == ""


@pytest.mark.parametrize(
    ("files", "args", "cause"),
    [({}, [], "no operator registry"), ({OPS: op()}, ["--source=git+https://a:b@c/d"], "password")],
)
def test_init_refuses(repo, files, args, cause):
    repo.commit(files)
    assert cause in opspec("init", "--repo", repo.path, *args).stderr
    assert repo.git("status", "--porcelain") == ""


@pytest.mark.forges
@pytest.mark.parametrize("files", [{OPS: op()}, LIBRARY])
@pytest.mark.parametrize("args", [[], ["--source", "git+https://example.invalid/opspec@v1"]])
def test_actionlint_passes_the_workflow(repo, files, args):
    repo.commit(files)
    assert opspec("init", "--repo", repo.path, *args).exit_code == 0
    done = run("actionlint", "-shellcheck", BIN / "shellcheck", cwd=repo.path)
    assert (done.returncode, done.stdout) == (0, "")


@pytest.fixture
def checkout(repo, tmp_path):
    """As actions/checkout leaves a pull request: its trial merge alone. The base has moved on since the fork."""
    repo.commit({OPS: op("int n = 1")})
    repo.git("branch", "feature")
    for number in range(60):
        repo.git("commit", "--quiet", "--allow-empty", f"--message={number}")
    repo.commit({OPS: op(name="later") + op("int n = 1"), "opspec.yaml": "owners: {attr-default-changed: ann}"})
    repo.git("checkout", "--quiet", "feature")
    repo.commit({"venv.py": "raise SystemExit(9)", "pip.py": "raise SystemExit(9)"})
    head = repo.commit({OPS: op("int n = 2")})
    repo.git("checkout", "--quiet", "--detach", "main")
    repo.git("merge", "--quiet", "--no-edit", "feature")
    repo.git("update-ref", "refs/pull/7/merge", "HEAD")
    clone = Repo.create(tmp_path / "checkout")
    clone.git("remote", "add", "origin", repo.path.as_uri())
    clone.git("fetch", "--quiet", "--depth=1", "origin", "+refs/pull/7/merge:refs/remotes/pull/7/merge")
    clone.git("checkout", "--quiet", "refs/remotes/pull/7/merge")
    clone.head = head
    return clone


def run_action(folder, environment, **given):
    """Each step of action.yml as a runner would run it, up to the first that fails."""
    action = yaml.safe_load((ROOT / "action.yml").read_text())
    values = {f"inputs.{name}": given.get(name, spec["default"]) for name, spec in action["inputs"].items()}
    output = Path(environment["RUNNER_TEMP"]) / "output"
    for step in action["runs"]["steps"]:
        if (unless := re.fullmatch(r"\$\{\{ (\S+) != '(\w+)' \}\}", step.get("if", ""))) and values[
            unless[1]
        ] == unless[2]:
            continue
        assert "${{" not in step["run"]
        own = {name: values[text.strip("${} ")] for name, text in step["env"].items()} | {"GITHUB_OUTPUT": str(output)}
        done = run(
            "bash", "--noprofile", "--norc", "-eo", "pipefail", "-c", step["run"], cwd=folder, env=environment | own
        )
        if done.returncode:
            break
        for name, _, value in (line.partition("=") for line in output.read_text().splitlines()):
            values[f"steps.{step.get('id')}.outputs.{name}"] = value
    return done


@pytest.mark.forges
def test_the_action_on_a_shallow_checkout(checkout, tmp_path):
    fits("github-actions", ROOT / "action.yml")
    (temporary := tmp_path / "runner temp").mkdir()
    with contextlib.closing(GitHub(checkout.head)) as forge:
        environment = os.environ | forge.environment(tmp_path) | {"GITHUB_TOKEN": ""}
        environment |= {"RUNNER_TEMP": str(temporary), "GITHUB_ACTION_PATH": str(ROOT)}
        inputs = {"token": TOKEN, "python": sys.executable}
        done = run_action(checkout.path, environment, sarif="a b.sarif", **inputs)
        assert (done.returncode, done.stdout.count("::error file=")) == (1, 1), done.stderr
        assert "an approval from `ann`" in forge.own[0]
        assert "opspec failed: 1 error\n" in (tmp_path / "summary.md").read_text()
        assert json.loads((checkout.path / "a b.sarif").read_text())["version"] == "2.1.0"
        forge.review("ann")
        assert run_action(tmp_path, environment, mode="post", **inputs).returncode == 0


def test_a_shallow_checkout_is_deepened_only_when_asked(checkout, tmp_path, monkeypatch):
    with contextlib.closing(GitHub(checkout.head)) as forge:
        for name, value in forge.environment(tmp_path).items():
            monkeypatch.setenv(name, value)
    assert "git fetch --unshallow origin main:refs/remotes/origin/main" in checkout.diff()["error"]
    report = checkout.diff("--fetch")
    assert (summary(report["findings"]), report["head"]) == (CHANGED, checkout.head)


@pytest.mark.parametrize(
    "variables",
    [
        {},
        {"GITLAB_CI": "true", "CI_MERGE_REQUEST_IID": "7", "CI_MERGE_REQUEST_TARGET_BRANCH_NAME": "stable"},
        {"GITLAB_CI": "true", "CI_DEFAULT_BRANCH": "x", "CI_COMMIT_BRANCH": "x", "CI_COMMIT_BEFORE_SHA": "{base}"},
        {"GIT_PR_ID": "7", "BRANCH": "stable"},
        {"event": '{{"ref": "refs/heads/x", "before": "{base}", "repository": {{"default_branch": "x"}}}}'},
        {"event": '{{"ref": "refs/heads/y", "before": "HEAD", "repository": {{"default_branch": "stable"}}}}'},
        {"event": '{{"merge_group": {{"base_sha": "{base}"}}}}'},
    ],
)
def test_the_range_when_none_is_given(repo, tmp_path, monkeypatch, variables):
    base = repo.commit({OPS: op("int n = 1")})
    repo.git("remote", "add", "origin", "https://example.invalid/ops.git")
    repo.git("update-ref", "refs/remotes/origin/stable", base)
    if not variables:
        repo.git("symbolic-ref", "refs/remotes/origin/HEAD", "refs/remotes/origin/stable")
    repo.commit({OPS: op("int n = 2")})
    for name, value in variables.items():
        (tmp_path / "event").write_text(text := value.format(base=base))
        monkeypatch.setenv(*(("GITHUB_EVENT_PATH", str(tmp_path / "event")) if name == "event" else (name, text)))
    assert summary(repo.diff()["findings"]) == CHANGED


def test_code_is_not_run_beside_a_token(repo):
    repo.commit({**LIBRARY, "opspec.yaml": "registry: python"})
    assert "holds no token" in repo.diff("--no-run-code")["error"]


@pytest.mark.forges
def test_the_pre_commit_hook(repo, tmp_path, monkeypatch):
    hooks = Repo.create(tmp_path / "hooks")
    shutil.copytree(ROOT / "opspec", hooks.path / "opspec", ignore=shutil.ignore_patterns("__pycache__"))
    revision = hooks.commit(
        {name: (ROOT / name).read_text() for name in (".pre-commit-hooks.yaml", "pyproject.toml", "README.md")}
    )
    config = {"repos": [{"repo": str(hooks.path), "rev": revision, "hooks": [{"id": "opspec"}]}]}
    repo.commit({OPS: op("int n = 1"), ".pre-commit-config.yaml": json.dumps(config)})
    monkeypatch.setenv("PRE_COMMIT_HOME", str(tmp_path / "pre-commit"))
    assert run(BIN / "pre-commit", "install", cwd=repo.path).returncode == 0
    repo.write({OPS: op("int n = 2")})
    refused = run("git", "commit", "--all", "--message=Change", cwd=repo.path)
    assert (refused.returncode, "error attr-default-changed" in refused.stderr) == (1, True), refused.stderr
    command = shlex.split(re.search(r"opspec (waive .*)", refused.stderr)[1])
    assert opspec(*command[:-1], "It was wrong.", "--repo", repo.path).exit_code == 0
    repo.commit({})
