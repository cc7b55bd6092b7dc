"""What an expression may stand for. Constants and containers are the Python values themselves."""

import ast
import enum
from collections.abc import Callable
from dataclasses import dataclass, field


class Unknown(enum.Enum):
    """A value that the source does not fix."""

    MACHINE = "depends on the machine or the build, so some run takes each branch"
    OPAQUE = "could not be worked out"


MACHINE, OPAQUE = Unknown.MACHINE, Unknown.OPAQUE
MISSING = object()


@dataclass(frozen=True)
class External:
    """Something from outside the repository's tests, by its dotted name."""

    name: str

    @property
    def last(self) -> str:
        return self.name.rpartition(".")[2]


SOME_METHOD = External("self.?")  # One of the tests' own functions, but it is not known which.


@dataclass(eq=False)
class Namespace:
    """The variables of a module, a class body or a call."""

    module: "Module"
    parent: "Namespace | None" = None
    names: dict[str, object] = field(default_factory=dict)
    owner: "Class | None" = None  # The class whose body this is.
    call: "tuple[Function, object] | None" = None  # The function whose call this is, and its first argument.
    doubt: Unknown | None = None
    returned: list[object] = field(default_factory=list)


@dataclass(eq=False)
class Module:
    path: str
    lines: list[str]
    names: dict[str, object] = field(default_factory=dict)
    starred: list[object] = field(default_factory=list)
    foreign: bool = False  # A name that it lacks is an `External`.

    def text(self, node: ast.stmt) -> str:
        return "\n".join(self.lines[node.lineno - 1 : node.end_lineno])


@dataclass(eq=False)
class Deferred:
    """An import, which is carried out only if its name is used."""

    load: Callable[[], object]


@dataclass(eq=False)
class Function:
    node: ast.FunctionDef | ast.AsyncFunctionDef | ast.Lambda
    scope: Namespace
    defaults: dict[str, object]
    owner: "Class | None"
    kind: str = ""  # "staticmethod", "classmethod" or "property"
    skipped: bool = False


@dataclass(eq=False)
class Native:
    """A function that a reader supplies."""

    run: Callable[[list[object], dict[str, object]], object]
    is_method: bool = False


@dataclass(eq=False)
class Class:
    name: str
    bases: list["Class"]
    names: dict[str, object] = field(default_factory=dict)
    node: ast.ClassDef | None = None
    module: Module | None = None
    open: bool = False  # It has a base that could not be read, which may define anything.
    order: list["Class"] = field(init=False)

    def __post_init__(self) -> None:
        # Keeping the last mention of each class gives Python's order for mixins and diamonds.
        flat = [self, *(ancestor for base in self.bases for ancestor in base.order)]
        self.order = list(dict.fromkeys(reversed(flat)))[::-1]
        self.open = self.open or any(base.open for base in self.bases)

    def find(self, name: str, after: "Class | None" = None) -> object:
        order = self.order[self.order.index(after) + 1 :] if after in self.order else self.order
        for ancestor in order:
            if name in ancestor.names:
                return ancestor.names[name]
        return MISSING


@dataclass(eq=False)
class Instance:
    cls: Class
    names: dict[str, object] = field(default_factory=dict)


@dataclass(eq=False)
class Bound:
    function: Function | Native
    receiver: object


@dataclass(eq=False)
class Super:
    after: Class
    receiver: Instance | Class


@dataclass(eq=False)
class Method:
    """A method of a constant, a container or an array."""

    receiver: object
    name: str


def vagueness(*values: object) -> Unknown:
    """The kind of unknown that a result of these values is."""
    kinds = {value for value in values if isinstance(value, Unknown)}
    roots = {value.name.partition(".")[0] for value in values if isinstance(value, External)}
    kinds |= {OPAQUE if root in ("self", "math", "random") else MACHINE for root in roots - {"numpy", "builtins"}}
    return MACHINE if kinds == {MACHINE} else OPAQUE


def join(a: object, b: object, doubt: Unknown) -> object:
    """A value that is one of two."""
    if a is b or a is MISSING or (type(a) is type(b) and is_plain(a) and is_plain(b) and a == b):
        return b
    return SOME_METHOD if may_run_tests(a) or may_run_tests(b) else vagueness(a, b, doubt)


def may_run_tests(value: object) -> bool:
    """Whether a value is code of the tests' own, so that a call of it might do anything."""
    own = isinstance(value, External) and value.name.startswith("self.") and "grad" in value.name
    return own or value is SOME_METHOD or isinstance(value, Function | Bound)


def is_plain(value: object, depth: int = 0) -> bool:
    """Whether Python's own `==` and `str` give the right answer for a value."""
    if isinstance(value, list | tuple):
        return depth < 3 and len(value) < 100 and all(is_plain(item, depth + 1) for item in value)
    if isinstance(value, External):
        return value.name.startswith(("numpy.", "builtins."))
    return value is None or isinstance(value, str | int | float)


def truth(value: object) -> bool | Unknown:
    if isinstance(value, Function | Native | Class | Instance | Bound | Module):
        return True
    if is_plain(value) or isinstance(value, list | tuple | dict):
        return bool(value)
    return vagueness(value)
