"""The C++ registrations of one tree, read file by file as they are asked for."""

import re
from collections import defaultdict
from collections.abc import Iterable
from functools import cached_property

from opspec.registries.cpp.project import HEADERS, SOURCES, Project, Scans
from opspec.registries.paddle.framework import REGISTRARS
from opspec.registries.paddle.registrations import FileOps, Registration, read_file
from opspec.trees.cache import Shelf
from opspec.trees.tree import Files, Tree

ROOTS = ("paddle/fluid/operators/", "paddle/operators/")

_TEST = re.compile(r"(?:/test_[^/]*(?<!_op)|_test)\.(?:cu\.)?\w+$")
_FIRST_ARGUMENT = re.compile(rf"(?:{'|'.join(REGISTRARS)})\s*(?:\(\s*(\w+)\s*,)?")


def is_operator_source(path: str) -> bool:
    return path.startswith(ROOTS) and path.endswith(HEADERS + SOURCES) and not _TEST.search(path)


class CppOps:
    def __init__(self, tree: Tree, scans: Scans, shelf: Shelf[FileOps]) -> None:
        self.files = Files(tree, is_operator_source)
        self.project = Project(self.files, scans)
        self._shelf = shelf
        self._read: dict[str, FileOps] = {}

    @cached_property
    def _wrappers(self) -> set[str]:
        return self.project.wrappers(REGISTRARS)

    @cached_property
    def paths(self) -> list[str]:
        """The files that may register an op."""
        return self.files.mentioning([*REGISTRARS, *self._wrappers])

    @cached_property
    def _homes(self) -> dict[str, list[str]]:
        """The files that spell out the registration of each name; under "", those where a macro may give it."""
        homes = defaultdict(list)
        for path in self.paths:
            text = self.files.text(path)
            names = set(_FIRST_ARGUMENT.findall(text))
            if "define" in text or any(wrapper in text for wrapper in self._wrappers):
                names.add("")
            for name in names:
                homes[name].append(path)
        return homes

    def read(self, path: str) -> FileOps:
        if path not in self._read:
            key = tuple((used, self.files.blobs[used]) for used in self.project.inputs(path))
            self._read[path] = self._shelf.fetch(key, lambda: read_file(self.project, path))
        return self._read[path]

    def files_for(self, name: str) -> list[FileOps]:
        """What each file that may register a name holds."""
        return [self.read(path) for path in sorted({*self._homes[name], *self._homes[""]})]

    def registered(self, name: str) -> list[Registration]:
        return [found for ops in self.files_for(name) for found in ops.registrations if found.name == name]

    def all_names(self) -> set[str]:
        return self.names_in(self._homes[""]) | {
            name for name, paths in self._homes.items() if name and paths
        }

    def names_in(self, paths: Iterable[str]) -> set[str]:
        read = [self.read(path) for path in paths]
        unread = {name for ops in read for entry in ops.unread for name in entry.ops}
        return unread | {found.name for ops in read for found in ops.registrations}
