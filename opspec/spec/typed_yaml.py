"""YAML that people type, read into a model. Each error gives its line, and the nearest valid name."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Annotated, Any, Literal, NoReturn, TypeAlias, TypeVar, get_args, get_origin

import msgspec
import yaml

from opspec.errors import OpspecError, unknown_name
from opspec.spec.documents import compose_yaml

MAX_LENGTH = 1_000_000
M = TypeVar("M", bound=msgspec.Struct)
Written: TypeAlias = Any  # Text as it was typed, or lists of it.


@dataclass(frozen=True)
class Clean:
    """Annotates a `str` with a function that returns its usual spelling, or raises ValueError."""

    function: Callable[[str], str]


class Document:
    def __init__(self, text: str, name: str) -> None:
        if len(text) > MAX_LENGTH:
            raise OpspecError(f"cannot read {name}: it is longer than the limit of {MAX_LENGTH:,} characters")
        self._name = name
        self._root = compose_yaml(text, name) or yaml.MappingNode("", [])

    def read(self, model: type[M]) -> M:
        found: M = self._value(self._root, model)
        return found

    def line_of(self, *keys: str) -> int:
        """The line of a nested key, or of as much of its path as is there."""
        node, line = self._root, 1
        for wanted in keys:
            for key, value in self._pairs(node) if isinstance(node, yaml.MappingNode) else ():
                if key.value == wanted:
                    node, line = value, _line(key)
        return line

    def _value(self, node: yaml.Node, kind: Any) -> Any:
        if kind is Written:
            return self._written(node)
        origin, parts = get_origin(kind), get_args(kind)
        if type(None) in parts:
            return None if _is_null(node) else self._value(node, parts[0])
        if origin is tuple:
            items = node.value if isinstance(node, yaml.SequenceNode) else [node]
            return tuple(self._value(item, parts[0]) for item in items if not _is_null(item))
        if origin is dict:
            return {self._value(key, parts[0]): self._value(value, parts[1]) for key, value in self._pairs(node)}
        if isinstance(kind, type) and issubclass(kind, msgspec.Struct):
            return self._struct(node, kind)
        if not isinstance(node, yaml.ScalarNode):
            self._fail(node, "one value belongs here, not a list or a mapping")
        try:
            return _scalar(node.value, kind)
        except ValueError as error:
            self._fail(node, str(error))

    def _written(self, node: yaml.Node) -> Any:
        if isinstance(node, yaml.SequenceNode):
            return list(map(self._written, node.value))
        return self._value(node, str)

    def _struct(self, node: yaml.Node, model: type[M]) -> M:
        fields = {field.name: field for field in msgspec.structs.fields(model)}
        given = {}
        for key, value in self._pairs(node, f" ({', '.join(fields)})"):
            if key.value not in fields:
                self._fail(key, unknown_name("key", key.value, fields))
            given[key.value] = self._value(value, fields[key.value].type)
        if missing := [name for name, field in fields.items() if field.required and name not in given]:
            self._fail(node, f"the key {missing[0]!r} is missing")
        return model(**given)

    def _pairs(self, node: yaml.Node, keys: str = "") -> Iterator[tuple[yaml.Node, yaml.Node]]:
        if not isinstance(node, yaml.MappingNode) and not _is_null(node):
            self._fail(node, f"lines of `key: value` belong here{keys}")
        seen: dict[str, int] = {}
        for key, value in node.value if isinstance(node, yaml.MappingNode) else ():
            if self._value(key, str) in seen:
                self._fail(key, f"the key {key.value!r} is already at line {seen[key.value]}")
            seen[key.value] = _line(key)
            yield key, value

    def _fail(self, node: yaml.Node, problem: str) -> NoReturn:
        raise OpspecError(f"cannot read {self._name}, line {_line(node)}: {problem}")


def _scalar(text: str, kind: Any) -> object:
    """From the text as it was typed, so that `off` is not false and a login of digits is not a number."""
    if get_origin(kind) is Annotated:
        inner, clean = get_args(kind)
        return _scalar(clean.function(text), inner)
    if kind is bool:
        if (truth := yaml.SafeLoader.bool_values.get(text.lower())) is None:
            raise ValueError(f"{text!r} is neither true nor false")
        return truth
    if get_origin(kind) is Literal:
        choices = {str(choice): choice for choice in get_args(kind)}
        if text not in choices:
            raise ValueError(f"{unknown_name('value', text, choices)} (of {', '.join(choices)})")
        return choices[text]
    return text


def _is_null(node: yaml.Node) -> bool:
    return node.tag.endswith(":null")


def _line(node: yaml.Node) -> int:
    return int(node.start_mark.line) + 1 if node.start_mark else 1
