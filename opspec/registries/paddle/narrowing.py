"""The part of two revisions that a change can affect. Its findings equal those of the whole specs.

Reading too much is only slow, as long as it is read on both sides, so each step errs that way.
"""

import re
from collections.abc import Iterable, Iterator

from opspec.diff.families import Families, Family, differentiable
from opspec.diff.kernels import contracts, relatives, split_name
from opspec.diff.tests import gradient_tests, untested_ops
from opspec.registries.cpp.project import HEADERS
from opspec.registries.graph import reachable
from opspec.registries.paddle.api_tests import spelling
from opspec.registries.paddle.revision import Revision, Selection
from opspec.spec.model import folded

_GRAD_SUFFIX = re.compile(r"(?:_(?:double_|triple_)?grad)+$")
_BACKWARD = re.compile(r"\bbackward *:(.*)")


def narrow(base: Revision, head: Revision) -> Selection:
    sides = base, head
    selection = Selection()
    changed_tests = base.tests.files.differing_from(head.tests.files)
    selection.test_files = {path for side in sides for path in side.tests.affected_by(changed_tests)}
    changed_cpp = base.ops.cpp.files.differing_from(head.ops.cpp.files)
    selection.cpp_files = {path for side in sides for path in side.ops.cpp.project.affected_by(changed_cpp)}

    for side in sides:
        side.ops.cpp.read_ahead(selection.cpp_files)
    in_cpp = {name for side in sides for name in side.ops.cpp.names_in(selection.cpp_files)}
    changed_ops = _changed_in_yaml(base, head, bool(in_cpp)) | in_cpp
    uncalled = _less_called(base, head, changed_tests)
    names = changed_ops | uncalled | _with_backward_among(base, head, changed_ops)
    before, after = ({t for file in side.op_tests(selection.test_files) for t in file.tests} for side in sides)
    names.update(test.op for test in before ^ after if test.op)
    names |= {op.name for op in set(base.custom_ops) ^ set(head.custom_ops)}
    if base.white_lists.differing_from(head.white_lists):  # All of them, since a list may have moved.
        selection.white_lists = {path for side in sides for path in side.white_lists.blobs}
        names |= _newly_listed(base, head, selection.white_lists)
    selection.kernel_files, kernels = _changed_kernels(base, head)
    elsewhere = {test.op for test in before ^ after if test.op and test.device and test.grad != "checked"}
    selection.names = _with_other_names(base, head, names | {split_name(name)[0] for name in kernels})
    selection.kernel_names = _kernels_around(base, head, kernels, elsewhere)
    selection.kernel_files |= {path for side in sides for path in side.kernels.homes(selection.kernel_names)}
    _add_remaining_tests(base, head, selection, uncalled)
    return selection


def _with_other_names(base: Revision, head: Revision, names: set[str]) -> set[str]:
    return set(reachable(names, lambda name: base.ops.related(name) | head.ops.related(name)))


def _newly_listed(base: Revision, head: Revision, paths: set[str]) -> set[str]:
    specs = (side.spec(Selection(white_lists=paths)) for side in (base, head))
    old, new = ({(f.source.path, f.name, entry) for f in spec.white_lists for entry in f.entries} for spec in specs)
    return {entry for *_, entry in new - old}


def _kernels_around(base: Revision, head: Revision, kernels: set[str], ops: set[str]) -> set[str]:
    """The kernels of some ops, and all that a changed kernel is compared with: its backward and its successors."""
    renamed = {side.ops.yaml.kernel_of.get(name, name) for name in kernels for side in (base, head)}
    stems = _with_other_names(base, head, {split_name(name)[0] for name in kernels | renamed} | ops)
    return relatives(stems) | {
        other for name in kernels for other in (name, f"{name}_grad", name.removesuffix("_grad"))
    }


def _changed_kernels(base: Revision, head: Revision) -> tuple[set[str], set[str]]:
    """The files whose registrations may differ, and the kernels that do."""
    sides = base.kernels, head.kernels
    paths = base.kernels.files.differing_from(head.kernels.files)
    for side in sides:
        side.files.raw(paths & side.files.blobs.keys())
    # A header bears on a registration through its macros.
    headers = [p for p in paths if p.endswith(HEADERS) and base.kernels.macros_in(p) != head.kernels.macros_in(p)]
    paths |= {path for side in sides for path in side.project.affected_by(headers)}
    before, after = (contracts(kernel for file in side.read(paths) for kernel in file.kernels) for side in sides)
    return paths, {kernel.name for kernel in (before - after) + (after - before)}


def _changed_in_yaml(base: Revision, head: Revision, cpp_changed: bool) -> set[str]:
    before, after = base.ops.yaml, head.ops.yaml
    if before.inputs == after.inputs and not cpp_changed:
        return set()
    keys = before.entries.keys() | after.entries.keys()
    changed = {key for key in keys if before.content(key) != after.content(key)}
    return changed | {key for key, _ in before.fluid_names.items() ^ after.fluid_names.items()}


def _with_backward_among(base: Revision, head: Revision, changed: set[str]) -> set[str]:
    """The ops whose backward, of any order, may be one of the changed ones."""
    users: dict[str, set[str]] = {}
    for side in (base, head) if changed else ():
        for key, placed in side.ops.yaml.entries.items():
            for role, entry in placed:
                for named in _BACKWARD.findall(entry.text) if role.kind != "compat" else ():
                    for name in re.findall(r"\w+", named) or re.findall(r"\w+", entry.text):
                        users.setdefault(role.prefix + name.removesuffix("_"), set()).add(key)
    found = set(reachable(changed, lambda name: {_GRAD_SUFFIX.sub("", name), *users.get(name, ())}))
    # A C++ grad maker can name any op, so it matters when an op comes or goes, or is a grad op itself.
    named = [n for n in changed if n and (base.ops.as_backward(n) != head.ops.as_backward(n))]
    for side in (base, head) if named else ():
        quoting = side.ops.cpp.files.mentioning(f'"{name}"' for name in named)
        found |= side.ops.cpp.names_in(set(side.ops.cpp.project.affected_by(quoting)))
    return found


def _less_called(base: Revision, head: Revision, changed_tests: set[str]) -> set[str]:
    """The ops that a test of the Python API may have stopped calling."""
    changed_api = base.api_tests.api.differing_from(head.api_tests.api)
    names = {op for op, _ in base.api_tests.functions(changed_api) - head.api_tests.functions(changed_api)}
    before, after = ({n for _, uses in s.api_tests.uses(changed_tests) for n in uses.names} for s in (base, head))
    if dropped := before - after:
        names |= base.api_tests.ops_behind(dropped)
        names |= {
            name for name in base.ops.all_names() | {op.name for op in base.custom_ops} if folded(name) in dropped
        }
    return names


def _add_remaining_tests(base: Revision, head: Revision, selection: Selection, uncalled: set[str]) -> None:
    """For each op that may be left without a test of its gradient, look for one in the rest of the tree."""
    specs = base.spec(selection), head.spec(selection)
    families = Families(*specs)
    untested = {change.family for change in untested_ops(families, *specs)}
    tested = gradient_tests(families, specs[1])
    for family in families:
        renamed = {(op.name, op.dialect) for op in family.base if differentiable([op])} - {
            (op.name, op.dialect) for op in family.head if differentiable([op])
        }
        in_doubt = family in untested or renamed or not family.names.isdisjoint(uncalled)
        if in_doubt and family not in tested and differentiable(family.head):
            selection.api_test_names |= family.names
            for one in _places_to_look(base, head, family):
                selection.test_files |= one.test_files
                selection.api_test_files |= one.api_test_files
                if family in gradient_tests(families, head.spec(one)):
                    break


def _places_to_look(base: Revision, head: Revision, family: Family) -> Iterator[Selection]:
    """Every file that may test an op on either side, the likeliest first."""

    def is_named(path: str) -> bool:
        return any(name in path for name in family.names)

    def likeliest(paths: Iterable[str]) -> list[str]:
        return sorted(set(paths), key=lambda path: (not is_named(path), len(path), path))

    sides, names = (base, head), set(family.names)
    quoted = [f"{quote}{name}{quote}" for name in names for quote in "'\""]
    named = likeliest(head.tests.files.only(is_named).mentioning(quoted))  # These need no search of all tests.
    yield from (Selection(test_files={path}) for path in named)
    quoting = likeliest(path for side in sides for path in side.tests.files.mentioning(quoted))
    yield from (Selection(test_files={path}) for path in quoting if path not in named)
    for side in sides:
        files = side.tests.files
        spellings = side.api_tests.spellings(side.named(names))
        for path in likeliest(spelling(files, spellings, side.api_tests.with_gradients)):
            yield Selection(api_test_files={path}, api_test_names=names)
    heirs = likeliest(path for side in sides for path in side.tests.affected_by(quoting))
    yield from (Selection(test_files={path}) for path in heirs)
