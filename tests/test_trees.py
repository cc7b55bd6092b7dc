"""Ranges, the work tree, the index, and repositories of every shape."""

import os
import shlex
import shutil

import pytest

from opspec.trees.repository import Repository
from opspec.trees.tree import Tree
from tests.paddle_sources import BACKWARD, CC, OPS, cpp_op, op
from tests.support import Repo, opspec, report_of, summary

BEFORE, AFTER = {OPS: op("Tensor x, int n")}, {OPS: op()}
REMOVED = [("attr-removed", "blend", "n")]


@pytest.fixture
def forked(repo):
    """`feature` removes an attr; meanwhile `main` has gained an op."""
    repo.commit(BEFORE)
    repo.git("branch", "feature")
    repo.commit({CC: cpp_op(name="later")})
    repo.git("checkout", "--quiet", "feature")
    repo.commit(AFTER)
    return repo


def error_of(repo, *args):
    result = opspec("diff", "--repo", repo.path, *args)
    assert (result.exit_code, result.stderr.count("\n")) == (2, 1)
    assert result.stdout.startswith("verdict: error")
    return result.stderr


@pytest.mark.parametrize("sides", ["main..feature", "main...feature", "main..", "main"])
def test_compares_from_the_merge_base(forked, sides):
    report = forked.diff(sides)
    assert summary(report["findings"]) == REMOVED
    assert report["base"] == forked.git("rev-parse", "main~")


def test_no_merge_base_compares_the_tips(forked):
    assert summary(forked.diff("main..feature", "--no-merge-base")["findings"]) == [
        *REMOVED,
        ("op-removed", "later", ""),
    ]


def test_work_tree_and_index(repo):
    repo.commit(BEFORE | {".gitignore": "generated_op.cc\n", "paddle/fluid/operators/old_op.cc": cpp_op(name="old")})
    repo.write(AFTER)
    repo.git("add", OPS)
    repo.write(BEFORE | {CC: cpp_op(name="untracked"), "paddle/fluid/operators/old_op.cc": None})
    repo.write({"paddle/fluid/operators/generated_op.cc": cpp_op(name="ignored")})
    assert summary(repo.diff("HEAD", "--staged")["findings"]) == REMOVED
    assert summary(repo.diff("HEAD")["findings"]) == [("op-added", "untracked", ""), ("op-removed", "old", "")]
    assert {op["name"] for op in repo.spec()["ops"]} == {"blend", "untracked"}


def test_repository_is_never_touched(forked):
    forked.write({OPS: op("Tensor y"), CC: cpp_op()})

    def state():
        return {file: (file.read_bytes(), file.stat().st_mtime_ns) for file in forked.path.rglob("*") if file.is_file()}

    before = state()
    for arguments in (["main..feature"], ["main"], ["main", "--staged"]):
        assert forked.diff(*arguments)["verdict"] == "fail"
    assert state() == before


def test_subfolder_as_working_directory(forked, monkeypatch):
    forked.write({CC: cpp_op(name="new")})
    monkeypatch.chdir(forked.path / "paddle/phi")
    assert summary(report_of("main")["findings"]) == [*REMOVED, ("op-added", "new", "")]


def test_bare_repository_without_a_config_file(forked, tmp_path):
    forked.git("clone", "--quiet", "--bare", ".", tmp_path / "bare")
    (tmp_path / "bare/config").unlink()
    bare = Repo(tmp_path / "bare")
    assert summary(bare.diff("main..feature")["findings"]) == REMOVED
    assert bare.spec()["revision"] == forked.git("rev-parse", "feature")
    assert "no work tree" in error_of(bare, "main")


def test_linked_worktree(forked, tmp_path):
    forked.git("worktree", "add", "--quiet", tmp_path / "linked", "main")
    linked = Repo(tmp_path / "linked")
    linked.write({OPS: op("Tensor x, int n = 1")})
    assert summary(linked.diff("main")["findings"]) == [("attr-default-added", "blend", "n")]


def test_sparse_checkout_loses_nothing(forked):
    forked.git("sparse-checkout", "set", "docs")
    assert summary(forked.diff("main")["findings"]) == REMOVED


def test_symlinks_and_odd_names(repo):
    repo.commit(BEFORE | {"elsewhere/real.cc": cpp_op(name="linked")})
    folder = repo.path / "paddle/fluid/operators/新 目录"
    folder.mkdir(parents=True)
    (folder / "link_op.cc").symlink_to("../../../../elsewhere/real.cc")
    (folder / "outside_op.cc").symlink_to("/etc/hostname")
    (folder / "loop_op.cc").symlink_to("loop_op.cc")
    on_disk = repo.diff("HEAD")["findings"]
    repo.commit({})
    assert on_disk == repo.diff("HEAD~..HEAD")["findings"]
    assert [(f["op"], f["path"]) for f in on_disk] == [("linked", "paddle/fluid/operators/新 目录/link_op.cc")]


@pytest.mark.parametrize("options", [["--no-single-branch"], ["--single-branch"]])
def test_shallow_clone_is_told_the_fetch_that_mends_it(forked, tmp_path, options):
    forked.git("clone", "--quiet", "--depth=1", *options, forked.path.as_uri(), tmp_path / "shallow")
    shallow = Repo(tmp_path / "shallow")
    command = shlex.split(error_of(shallow, "origin/main..HEAD").partition("run: ")[2])
    assert command[:3] == ["git", "fetch", "--unshallow"]
    shallow.git(*command[1:])
    assert summary(shallow.diff("origin/main..HEAD")["findings"]) == REMOVED


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["nowhere..main"], "unknown revision 'nowhere'"),
        (["--", "--output=x..main"], "unknown revision '--output=x'"),
        (["main^{tree}..main"], "unknown revision"),
        ([".."], "names no revision"),
        (["main..feature", "--staged"], "takes no range"),
        (["main", "feature"], "write main..feature"),
        (["a", "b", "c"], "give BASE..HEAD"),
    ],
)
def test_bad_arguments(forked, arguments, cause):
    assert cause in error_of(forked, *arguments)


def test_unrelated_histories(forked):
    forked.git("checkout", "--quiet", "--orphan", "stranger")
    forked.commit({"new": ""})
    assert "unrelated" in error_of(forked, "main..stranger")


def test_no_repository(tmp_path):
    (tmp_path / "empty").mkdir()
    assert "not in a git repository" in error_of(Repo(tmp_path / "empty"), "a..b")
    assert "not a folder" in error_of(Repo(tmp_path / "absent"), "a..b")


def test_no_registry(repo):
    repo.commit({"README.md": "hello"})
    report = repo.diff("HEAD..HEAD")
    assert (report["verdict"], report["findings"]) == ("error", [])
    assert "no operator registry found" in report["error"]
    assert opspec("generate", "--repo", repo.path).exit_code == 2


def test_missing_blob(forked):
    blob = forked.git("rev-parse", f"feature:{OPS}")
    (forked.path / ".git/objects" / blob[:2] / blob[2:]).unlink()
    assert f"{OPS} (blob {blob}) is missing" in error_of(forked, "main..feature")


def test_a_partial_clone_gets_its_blobs_in_batches(repo, tmp_path):
    files = {f"paddle/fluid/operators/op{number}.cc": f"// {number}" for number in range(40)}
    repo.commit(files | {OPS: op()})
    repo.commit({OPS: op("Tensor x, int n")})
    repo.git("config", "uploadpack.allowFilter", "true")
    repo.git("clone", "--quiet", "--bare", "--filter=blob:none", f"file://{repo.path}", tmp_path / "partial")
    assert report_of("HEAD^..HEAD", "--repo", tmp_path / "partial") == repo.diff("HEAD^..HEAD")
    assert len(list((tmp_path / "partial/objects/pack").glob("*.pack"))) < 8


def test_a_change_that_only_a_link_leads_to(repo):
    repo.write({"elsewhere/ops.yaml": op(), BACKWARD: ""})
    (repo.path / OPS).symlink_to("../../../../elsewhere/ops.yaml")
    assert summary(repo.judge({}, {"elsewhere/ops.yaml": op("Tensor x, int n")})) == [
        ("attr-added-required", "blend", "n")
    ]


def test_a_detached_head_and_a_ref_that_begins_with_a_dash(forked):
    forked.git("update-ref", "refs/heads/-base", "main")
    forked.git("checkout", "--quiet", "--detach")
    assert summary(forked.diff("main")["findings"]) == summary(forked.diff()["findings"]) == REMOVED
    result = opspec("diff", "--repo", forked.path, "--", "-base..HEAD")
    assert (result.exit_code, "attr-removed" in result.stdout) == (1, True)


def test_a_submodule_is_a_repository_of_its_own(forked, tmp_path):
    outer, inside = Repo.create(tmp_path / "outer"), "paddle/fluid/operators/inner"
    outer.commit(BEFORE)
    outer.git("-c", "protocol.file.allow=always", "submodule", "add", "--quiet", forked.path, inside)
    outer.commit(AFTER)
    Repo(outer.path / inside).commit({"new_op.cc": cpp_op(name="inner")})
    assert summary(outer.diff("HEAD^")["findings"]) == summary(outer.diff("HEAD^..HEAD")["findings"]) == REMOVED
    assert summary(Repo(outer.path / inside).diff("origin/main..HEAD")["findings"]) == REMOVED


def test_names_that_are_not_text(repo):
    repo.commit(BEFORE)
    repo.write({os.fsdecode(b"paddle/fluid/operators/a\xff\n\t_op.cc"): cpp_op(name="odd")})
    on_disk = summary(repo.diff("HEAD")["findings"])
    repo.commit({})
    assert on_disk == summary(repo.diff("HEAD^..HEAD")["findings"]) == [("op-added", "odd", "")]


def test_a_damaged_blob(forked):
    blob = forked.git("rev-parse", f"feature:{OPS}")
    file = forked.path / ".git/objects" / blob[:2] / blob[2:]
    file.chmod(0o600)
    file.write_bytes(file.read_bytes()[:-12])
    assert "or damaged" in error_of(forked, "main..feature")


def test_a_tree_from_its_neighbour_equals_its_listing(repo):
    (repo.path / "link").symlink_to("a")
    first = repo.commit({"a": "1", "b/c": "2", "d": "3", "sub/e": "4"})
    shutil.rmtree(repo.path / "b")
    repo.write({"link": None, "d": None})
    (repo.path / "d").symlink_to("b")
    repo.write({"b": "5", "link/f": "6", "sub/e": "7"})
    repo.git("add", "--all")
    repo.git("update-index", "--add", "--cacheinfo", f"160000,{first},a")
    repo.git("commit", "--quiet", "--message=change")
    commits, opened = (first, repo.git("rev-parse", "HEAD")), Repository(repo.path / "sub")
    for one, other in (commits, commits[::-1]):
        assert Tree.of_commit(opened, one).at(other).files(bool) == Tree.of_commit(opened, other).files(bool)
