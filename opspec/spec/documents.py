"""Specs and reports as YAML and JSON."""

import re
from collections.abc import Iterator
from contextlib import contextmanager

import msgspec
import yaml

from opspec.errors import OpspecError
from opspec.spec.model import FORMAT_VERSION, Record, Spec
from opspec.spec.report import Report

MAX_DEPTH = 100

# YAML that is cut at the end of a line is still YAML, so a file that we wrote says how it must end.
_BANNER = '# Written by opspec. The last line of the whole document is "..."'


# What a CI runner or a comment would act on, wherever it stands. It is written with an escape, and reads back the same.
_ACTIVE = re.compile(r"##(?:vso)?\[|<!--|```")


class _Dumper(yaml.CSafeDumper):
    def ignore_aliases(self, data: object) -> bool:
        return True

    def represent_text(self, text: str) -> yaml.Node:
        plain = text.isprintable() and not _ACTIVE.search(text)
        return yaml.ScalarNode("tag:yaml.org,2002:str", text, style=None if plain else '"')


_Dumper.add_representer(str, _Dumper.represent_text)


def _inert(document: str) -> str:
    return _ACTIVE.sub(lambda match: f"{match[0][:-1]}\\u{ord(match[0][-1]):04x}", document)


def to_json(document: object) -> str:
    return _inert(msgspec.json.format(msgspec.json.encode(document), indent=1).decode()) + "\n"


def to_yaml(document: Record) -> str:
    return f"{_BANNER}\n{plain_yaml(document, flow=None)}...\n"


def plain_yaml(document: Record, *, flow: bool | None = False) -> str:
    data = msgspec.to_builtins(document)
    return _inert(
        yaml.dump(data, Dumper=_Dumper, default_flow_style=flow, width=1 << 30, sort_keys=False, allow_unicode=True)
    )


def parse_document(text: str, name: str) -> Spec | Report:
    """Read a spec or a report in either form. `name` is what errors call the file."""
    with _reading(name):
        data = _parse(text)
        if not isinstance(data, dict) or not isinstance(version := data.get("opspec"), int):
            raise ValueError("it is not a spec or a report (it has no `opspec: 1`)")
        if version > FORMAT_VERSION:
            raise ValueError(f"its format {version} is newer than this opspec's {FORMAT_VERSION}; upgrade opspec")
        return msgspec.convert(data, Report) if "verdict" in data else msgspec.convert(data, Spec)


def parse_spec(text: str, name: str) -> Spec:
    if isinstance(document := parse_document(text, name), Report):
        raise OpspecError(f"{name} is a report, not a spec; write a spec with `opspec generate`")
    return document


def compose_yaml(text: str, name: str) -> yaml.Node | None:
    """The nodes of a document, which know their lines and hold their text as it was typed."""
    with _reading(name):
        check_shape(text)
        node: yaml.Node | None = yaml.compose(text, yaml.CSafeLoader)
        return node


@contextmanager
def _reading(name: str) -> Iterator[None]:
    try:
        yield
    except (yaml.YAMLError, msgspec.DecodeError, RecursionError, ValueError, LookupError) as error:
        raise OpspecError(f"cannot read {name}: {_explain(error)}") from error


def _parse(text: str) -> object:
    text = text.rstrip()
    if not text:
        raise ValueError("it is empty")
    if re.match(r'\s*\{\s*"', text):
        return msgspec.json.decode(text)
    if text.startswith(_BANNER) and not text.endswith("\n..."):
        raise ValueError('it is cut short (its last line is not "...")')
    check_shape(text)
    return yaml.load(text, yaml.CSafeLoader)


def check_shape(text: str) -> None:
    """Refuse YAML that would overflow libyaml's stack, or that aliases blow up, before it is built."""
    depth, nodes = 0, 0
    sizes: dict[str | None, int] = {}
    opened: list[tuple[str | None, int]] = []
    events: Iterator[yaml.Event] = yaml.parse(text, yaml.CSafeLoader)
    for event in events:
        nodes += sizes.get(event.anchor, 1) if isinstance(event, yaml.AliasEvent) else 1
        if isinstance(event, yaml.CollectionStartEvent):
            opened.append((event.anchor, nodes))
            depth = len(opened)
        elif isinstance(event, yaml.CollectionEndEvent):
            anchor, start = opened.pop()
            sizes[anchor] = nodes - start
        if depth > MAX_DEPTH:
            raise ValueError(f"it is nested more than {MAX_DEPTH} levels deep")
        if nodes > 10 * len(text) + 100:
            raise ValueError("its aliases expand to more than ten values for each character")


def _explain(error: Exception) -> str:
    if isinstance(error, yaml.MarkedYAMLError) and error.problem_mark:
        return f"it is broken or cut short at line {error.problem_mark.line + 1} ({error.problem})"
    if isinstance(error, msgspec.DecodeError) and not isinstance(error, msgspec.ValidationError):
        return f"it is broken or cut short ({error})"
    return " ".join(str(error).split())
