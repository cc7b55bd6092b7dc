"""Paddle at one revision: any part of its spec, read on demand."""

import re
from collections.abc import Iterable
from dataclasses import dataclass, field
from functools import cached_property, partial

from msgspec.structs import replace

from opspec.registries.cpp.project import Scans
from opspec.registries.paddle import harness
from opspec.registries.paddle.api_tests import ApiTests, Uses, is_api_source
from opspec.registries.paddle.cpp_ops import CppOps
from opspec.registries.paddle.custom_ops import with_backwards
from opspec.registries.paddle.kernels import FileKernels, Kernels
from opspec.registries.paddle.op_tests import FileTests, read_tests
from opspec.registries.paddle.ops import Ops
from opspec.registries.paddle.registrations import FileOps
from opspec.registries.paddle.white_lists import is_white_list, read_white_lists
from opspec.registries.paddle.yaml_index import YamlIndex
from opspec.registries.parallel import read_all
from opspec.registries.pysource.project import Imports, Project, module_name
from opspec.spec.model import Kernel, Op, Spec, Unread, WhiteList
from opspec.trees.cache import Cache, Shelf
from opspec.trees.tree import Files, Tree


def is_test_source(core: bool, path: str) -> bool:
    if not path.endswith(".py"):
        return False
    if core:
        return path.startswith(("test/", "tests/")) or (path.startswith("python/") and "/tests/" in path)
    return re.search(r"(?:^|/)(?:tests?/|unittests/|test_)", path) is not None


class Shelves:
    """What is kept between revisions and between runs."""

    def __init__(self, cache: Cache) -> None:
        self.scans: Scans = {}
        self.ops = Shelf(cache, "paddle ops", FileOps)
        self.op_names = Shelf(cache, "paddle op names", list[str])
        self.kernel_hints: dict[str, set[str]] = {}
        self.kernels = Shelf(cache, "paddle kernels", FileKernels)
        self.tests = Shelf(cache, "paddle tests", FileTests)
        self.imports = Shelf(cache, "python imports", Imports)
        self.uses = Shelf(cache, "paddle uses", list[Uses])


@dataclass
class Selection:
    """A part of a spec. A name brings every op that has it, and a file what is in it."""

    names: set[str] = field(default_factory=set)
    cpp_files: set[str] = field(default_factory=set)
    kernel_files: set[str] = field(default_factory=set)
    kernel_names: set[str] | None = field(default_factory=set)  # None: all that those files register.
    white_lists: set[str] = field(default_factory=set)
    test_files: set[str] = field(default_factory=set)
    api_test_files: set[str] = field(default_factory=set)
    api_test_names: set[str] = field(default_factory=set)


class Revision:
    def __init__(self, tree: Tree, shelves: Shelves) -> None:
        self.tree, self._shelves = tree, shelves
        cpp = CppOps(tree, shelves.scans, shelves.ops, shelves.op_names)
        self.ops = Ops(cpp, YamlIndex(tree, lambda name: name in cpp.homes))
        self.core = bool(cpp.files.blobs) or any(path.endswith(".yaml") for path in self.ops.yaml.files.blobs)
        self.kernels = Kernels(tree, self.core, shelves.scans, shelves.kernels, shelves.kernel_hints)
        self.white_lists = Files(tree, is_white_list)
        self.tests = Project(
            Files(tree, partial(is_test_source, self.core), ("test", "python/") if self.core else ("",)),
            shelves.imports,
            harness.MODULES,
            "legacy_test",
        )
        self.api_tests = ApiTests(
            self.tests.files,
            Files(tree, partial(is_api_source, self.core), ("python/",) if self.core else ("",)),
            shelves.uses,
        )

    def everything(self) -> Selection:
        names, tests = self.ops.all_names(), set(self.tests.files.raw(self.tests.files.blobs))
        names |= {op.name for op in self.custom_ops}
        kernel_files, lists = set(self.kernels.files.blobs), set(self.white_lists.blobs)
        return Selection(names, self.ops.cpp.paths, kernel_files, None, lists, tests, tests, names)

    @cached_property
    def custom_ops(self) -> list[Op]:
        """In Paddle's own tree they are only fixtures of its tests."""
        paths = [] if self.core else self.kernels.files.mentioning(["PD_BUILD_"])
        files = self.kernels.read(self.kernels.project.affected_by(paths))
        return list(with_backwards(built for file in files for built in file.built))

    def op_tests(self, paths: Iterable[str]) -> list[FileTests]:
        files, keys = self.tests.files, {}
        for path in sorted(paths):
            if path in files.blobs and module_name(path) not in harness.MODULES:
                inputs = self.tests.inputs(path)
                if any(b"OpTest" in raw for raw in files.raw(inputs).values()):
                    keys[path] = tuple((used, files.blobs[used]) for used in inputs)
        return self._shelves.tests.fill(keys, partial(read_all, partial(read_tests, self.tests)))

    def named(self, names: Iterable[str]) -> list[Op]:
        fluid_names = {related for name in names for related in self.ops.related(name)}
        custom = [op for op in self.custom_ops if op.name in fluid_names]
        return [op for name in sorted(fluid_names) for op in self.ops.family(name)] + custom

    def _with_ops(self, kernel: Kernel) -> Kernel:
        own = kernel.name.replace("_raw", "")
        return replace(kernel, serves=tuple(op for op, name in self.ops.yaml.kernel_of.items() if name == own))

    def spec(self, selection: Selection) -> Spec:
        self.ops.cpp.read_ahead(selection.cpp_files)
        ops = sorted(
            self.named(selection.names), key=lambda op: (op.name, op.positional, op.dialect != "pir", op.dialect)
        )
        files = self.op_tests(selection.test_files)
        unread: set[Unread] = {entry for name in selection.names for entry in self.ops.unread(name)}
        for path in selection.cpp_files and selection.cpp_files & self.ops.cpp.paths:
            unread.update(self.ops.cpp.read(path).unread)
        unread.update(entry for file in files for entry in file.unread)
        registered, wanted = self.kernels.read(selection.kernel_files), selection.kernel_names
        kernels = [self._with_ops(k) for file in registered for k in file.kernels if wanted is None or k.name in wanted]
        broken = {entry.path for entry in unread if not entry.ops}
        unread.update(entry for file in registered for entry in file.unread if entry.path not in broken)
        lists = list(read_white_lists(self.white_lists, self.tests, selection.white_lists))
        unread.update(entry for entry in lists if isinstance(entry, Unread))
        return Spec(
            opspec=1,
            registry="paddle",
            revision=self.tree.revision,
            default_grad_ops=tuple(op.name for op in ops if op.grad.maker == "default"),
            ops=tuple(ops),
            kernels=tuple(sorted(kernels, key=lambda kernel: (kernel.name, kernel.device))),
            white_lists=tuple(listed for listed in lists if isinstance(listed, WhiteList)),
            tests=tuple(test for file in files for test in file.tests),
            api_tests=self.api_tests.read(selection.api_test_files, self.named(selection.api_test_names)),
            unread=tuple(sorted(unread, key=lambda u: (u.path, u.line, u.why, u.ops))),
        )
