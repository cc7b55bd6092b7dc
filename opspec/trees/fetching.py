"""Getting what a clone lacks, or saying how to."""

import re
import shlex

from opspec.trees.repository import Repository

_DEPTHS = ("--depth=50", "--deepen=500", "--unshallow")


def fetch_hint(repo: Repository, name: str) -> str | None:
    """The command that would bring an unknown revision."""
    ref = _ref(name)
    if not repo.remotes or not ref:
        return None
    if ref == "HEAD" or repo.commit(ref):
        return fetch_command(repo, ref) if repo.is_shallow else None
    return fetch_command(repo, ref, _refspec(repo, ref))


def fetch_command(repo: Repository, ref: str, *refspecs: str) -> str:
    return shlex.join(["git", "fetch", *(["--unshallow"] if repo.is_shallow else []), _remote(repo, ref), *refspecs])


def fetch_range(repo: Repository, base: str, head: str) -> None:
    """Fetch the base's present tip, the head, and as much of their history as shows the merge base."""
    refs = [ref for ref in (_ref(base), _ref(head)) if ref]
    tracking = [f"+refs/heads/{_refspec(repo, ref)}" for ref in refs if _is_tracking(repo, ref)]
    absent = [_refspec(repo, ref) for ref in refs if not _is_tracking(repo, ref) and not repo.commit(ref)]
    command = ("fetch", "--quiet", "--no-tags", "--no-recurse-submodules")
    if not repo.is_shallow:
        if tracking or absent:
            repo.run(*command, "--", _remote(repo, base), *tracking, *absent)
        return
    present = [commit for ref in refs if not _is_tracking(repo, ref) and (commit := repo.commit(ref))]
    for depth in _DEPTHS:
        repo.run(*command, depth, "--", _remote(repo, base), *tracking, *absent, *present)
        # A commit on one side alone whose parents are cut off may hide a later merge base.
        if not repo.is_shallow or repo.ask("rev-list", "--max-parents=0", "--end-of-options", f"{base}...{head}") == "":
            return


def _ref(name: str) -> str | None:
    return None if name.startswith("-") else re.split(r"[~^]", name)[0]


def _is_tracking(repo: Repository, ref: str) -> bool:
    remote, _, branch = ref.partition("/")
    return remote in repo.remotes and bool(branch)


def _refspec(repo: Repository, ref: str) -> str:
    if _is_tracking(repo, ref):
        return f"{ref.partition('/')[2]}:refs/remotes/{ref}"
    return ref if re.fullmatch(r"[0-9a-f]{40,64}", ref) else f"{ref}:{ref}"


def _remote(repo: Repository, ref: str) -> str:
    return next((name for name in (ref.partition("/")[0], "origin", *repo.remotes) if name in repo.remotes), "origin")
