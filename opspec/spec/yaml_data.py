"""Plain data to and from libyaml's events. PyYAML would build a node for each, and a spec has a million."""

import io
import re
from collections import ChainMap, deque
from collections.abc import Iterator
from functools import cache
from itertools import chain
from typing import Any

import yaml

MAX_DEPTH = 100
# What a CI runner or a comment would act on, wherever it stands. It is written with an escape, and reads back the same.
_ACTIVE = re.compile(r"##(?:vso)?\[|<!--|```")
_COLLECTIONS = {dict, list, tuple}
_MERGE = object()  # The key `<<`.
_OPENING = yaml.SequenceStartEvent, yaml.MappingStartEvent
_CLOSING = yaml.SequenceEndEvent, yaml.MappingEndEvent
_STARTS = {
    (is_mapping, flow): event(None, None, True, flow_style=flow)
    for is_mapping, event in enumerate(_OPENING)
    for flow in (False, True)
}
_ENDS = [event() for event in _CLOSING]


class _Dumper(yaml.CSafeDumper):
    def __init__(self, stream: io.StringIO, flow: bool) -> None:
        super().__init__(stream, width=1 << 30, allow_unicode=True)
        self._flow = flow  # Whether a collection of scalars stands on one line.
        self._text = cache(self._event)
        self._other = cache(lambda value, spelling: self._event(value))  # The spelling keeps 0, -0.0 and False apart.

    def _event(self, value: object) -> yaml.ScalarEvent:
        node = self.represent_data(value)
        plain = node.value.isprintable() and not _ACTIVE.search(node.value)
        implicit = self.resolve(yaml.ScalarNode, node.value, (True, False)) == node.tag, isinstance(value, str)
        return yaml.ScalarEvent(None, node.tag, implicit, node.value, style=None if plain else '"')

    def write(self, data: Any) -> None:
        is_mapping = type(data) is dict
        items = list(chain.from_iterable(data.items())) if is_mapping else data
        emit, text = self.emit, self._text
        emit(_STARTS[is_mapping, self._flow and _COLLECTIONS.isdisjoint(map(type, items))])
        for item in items:
            if type(item) is str:
                emit(text(item))
            elif type(item) in _COLLECTIONS:
                self.write(item)
            else:
                emit(self._other(item, str(item)))
        emit(_ENDS[is_mapping])


def inert(document: str) -> str:
    return _ACTIVE.sub(lambda match: f"{match[0][:-1]}\\u{ord(match[0][-1]):04x}", document)


def dump(data: object, flow: bool) -> str:
    dumper = _Dumper(stream := io.StringIO(), flow)
    dumper.open()
    dumper.emit(yaml.DocumentStartEvent())
    dumper.write(data)
    dumper.emit(yaml.DocumentEndEvent())
    dumper.close()
    return inert(stream.getvalue())


def load(text: str) -> object:
    """The one document of the text. PyYAML says what each scalar means."""
    loader = yaml.SafeLoader("")

    @cache
    def scalar(spelling: str, tag: str | None, implicit: tuple[bool, bool]) -> object:
        tag = tag or loader.resolve(yaml.ScalarNode, spelling, implicit)
        try:
            return _MERGE if tag.endswith(":merge") else loader.construct_document(yaml.ScalarNode(tag, spelling))
        except (AttributeError, LookupError, TypeError, ValueError):
            raise ValueError(f"{spelling[:60]!r} is no valid {tag.rpartition(':')[2]}") from None

    items: list[Any] = []
    opened: list[tuple[list[Any], str | None]] = []
    anchored: dict[str | None, object] = {}
    for event in _events(text):
        kind = type(event)
        if kind is yaml.ScalarEvent:
            anchored[event.anchor] = value = scalar(event.value, event.tag, event.implicit)
        elif kind in _OPENING:
            opened.append((items, event.anchor))
            items = []
            continue
        elif kind in _CLOSING:
            value = items if kind is yaml.SequenceEndEvent else _mapping(items)
            items, anchor = opened.pop()
            anchored[anchor] = value
        elif kind is not yaml.AliasEvent:
            continue
        elif event.anchor in anchored:
            value = anchored[event.anchor]
        else:
            raise ValueError(f"the alias *{event.anchor} at line {event.start_mark.line + 1} has no anchor before it")
        items.append(value)
    if len(items) > 1:
        raise ValueError("it holds more than one document")
    return items[0] if items else None


def _mapping(items: list[Any]) -> dict[Any, Any]:
    try:
        own = dict(zip(items[::2], items[1::2], strict=True))
        if (merged := own.pop(_MERGE, None)) is None:
            return own
        return dict(ChainMap(own, *(merged if isinstance(merged, list) else [merged])))
    except TypeError:
        raise ValueError("a key is a list or a mapping, or `<<` is given no mapping") from None


def check_shape(text: str) -> None:
    """Refuse YAML that would overflow libyaml's stack, or that aliases blow up, before it is built."""
    deque(_events(text), maxlen=0)


def _events(text: str) -> Iterator[Any]:
    nodes, most = 0, 10 * len(text) + 100
    sizes: dict[str | None, int] = {}
    opened: list[tuple[str | None, int]] = []
    events: Iterator[Any] = iter(yaml.CSafeLoader(text).get_event, None)
    for event in events:
        kind = type(event)
        nodes += 1
        if kind in _OPENING:
            opened.append((event.anchor, nodes))
            if len(opened) > MAX_DEPTH:
                raise ValueError(f"it is nested more than {MAX_DEPTH} levels deep")
        elif kind in _CLOSING:
            anchor, start = opened.pop()
            sizes[anchor] = nodes - start
        elif kind is yaml.AliasEvent and (nodes := nodes + sizes.get(event.anchor, 0)) > most:
            raise ValueError("its aliases expand to more than ten values for each character")
        yield event
