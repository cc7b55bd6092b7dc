"""From what the user typed to trees."""

import re
import shlex

from opspec.errors import OpspecError
from opspec.trees.repository import Repository
from opspec.trees.tree import Tree


def resolve_revision(repo: Repository, revision: str | None) -> Tree:
    """The named commit; by default the work tree, or HEAD where there is none."""
    if revision is None and repo.work_tree:
        return Tree.of_work_tree(repo)
    return Tree.of_commit(repo, _commit(repo, revision or "HEAD"))


def resolve_range(repo: Repository, text: str, *, merge_base: bool, staged: bool) -> tuple[Tree, Tree]:
    """Both sides of `BASE..HEAD` or `BASE...HEAD`; for `BASE` alone, the head is the work tree or the index."""
    base_name, *rest = re.split(r"\.\.\.?", text, maxsplit=1)
    if rest and staged:
        raise OpspecError("--staged compares one revision with the index, so it takes no range")
    if not text.strip("."):
        raise OpspecError(f"{text!r} names no revision; write BASE..HEAD")
    names = base_name or "HEAD", "".join(rest) or "HEAD"
    base, head = (_commit(repo, name) for name in names)
    if merge_base:
        base = repo.ask("merge-base", base, head) or _no_merge_base(repo, *names)
    if rest:
        return Tree.of_commit(repo, base), Tree.of_commit(repo, head)
    return Tree.of_commit(repo, base), Tree.of_index(repo) if staged else Tree.of_work_tree(repo)


def file_at_base(repo: Repository, text: str, path: str) -> str | None:
    """A file at the tip of a range's base, where the change under review cannot have edited it."""
    commit = _commit(repo, re.split(r"\.\.", text)[0] or "HEAD")
    if repo.ask("rev-parse", "--verify", "--quiet", f"{commit}:{path}") is None:
        return None
    return Tree.of_commit(repo, commit).text_of(path)


def _commit(repo: Repository, name: str) -> str:
    commit = repo.ask("rev-parse", "--verify", "--quiet", "--end-of-options", f"{name}^{{commit}}")
    if commit and commit.isalnum():
        return commit
    message = f"unknown revision {name!r} in {repo.path}"
    if fetch := _fetch_for(repo, name):
        message += f"; if the remote has it, run: {fetch}"
    raise OpspecError(message)


def _no_merge_base(repo: Repository, base: str, head: str) -> str:
    problem = f"{base} and {head} have no merge base"
    if _is_shallow(repo):
        raise OpspecError(f"{problem} in this shallow clone; run: {_fetch(repo, base)}")
    raise OpspecError(f"{problem}, so their histories are unrelated; --no-merge-base compares the tips")


def _fetch_for(repo: Repository, name: str) -> str | None:
    """The command that would bring an unknown revision."""
    remotes = _remotes(repo)
    ref = re.split(r"[~^]", name)[0]
    if not remotes or not ref or ref.startswith("-"):
        return None
    if ref == "HEAD" or repo.ask("rev-parse", "--verify", "--quiet", f"{ref}^{{commit}}"):
        return _fetch(repo, ref) if _is_shallow(repo) else None
    remote, _, branch = ref.partition("/")
    if remote in remotes and branch:
        return _fetch(repo, ref, f"{branch}:refs/remotes/{ref}")
    return _fetch(repo, ref, ref if re.fullmatch(r"[0-9a-f]{40,64}", ref) else f"{ref}:{ref}")


def _fetch(repo: Repository, ref: str, *refspecs: str) -> str:
    remotes = _remotes(repo)
    remote = next((r for r in (ref.partition("/")[0], "origin", *remotes) if r in remotes), "origin")
    return shlex.join(["git", "fetch", *(["--unshallow"] if _is_shallow(repo) else []), remote, *refspecs])


def _remotes(repo: Repository) -> list[str]:
    return (repo.ask("remote") or "").split()


def _is_shallow(repo: Repository) -> bool:
    return repo.ask("rev-parse", "--is-shallow-repository") == "true"
