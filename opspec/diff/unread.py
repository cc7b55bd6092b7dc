"""Which of the source that cannot be read a change touches."""

from collections.abc import Iterator

from opspec.diff.changes import Change, UnreadMended, UnreadTouched
from opspec.diff.families import Families, Family
from opspec.spec.model import Spec, Unread


def _content(entry: Unread) -> object:
    """The same after a move."""
    return (entry.ops, entry.digest) if entry.digest else (entry.ops, entry.path, entry.why)


def unread_changes(families: Families, base: Spec, head: Spec) -> Iterator[Change]:
    def family(entry: Unread) -> Family | None:
        return next((found for name in entry.ops for found in families.named(name)), None)

    before, after = set(map(_content, base.unread)), set(map(_content, head.unread))
    still = {entry.ops or entry.path for entry in head.unread}
    yield from (UnreadTouched(family(entry), entry) for entry in head.unread if _content(entry) not in before)
    for entry in base.unread:
        if _content(entry) not in after and (entry.ops or entry.path) not in still:
            yield UnreadMended(family(entry), entry)
