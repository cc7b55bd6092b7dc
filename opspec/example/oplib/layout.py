"""Ops that move, pick and reduce elements."""

import math
from collections.abc import Iterator
from itertools import accumulate, pairwise
from typing import Any

import numpy as np
from numpy.random import Generator

from oplib.elementwise import Grads, one_matrix
from opspec.library import FLOATS, INTEGERS, Array, Attr, Case, Input, Output, Saved, op


def _cut(x: Array, sizes: list[int], axis: int) -> list[Array]:
    if sum(sizes) != x.shape[axis]:
        raise ValueError(f"the sections {sizes} do not add up to {x.shape[axis]}")
    before = (slice(None),) * (axis % x.ndim)
    return [x[(*before, slice(start, end), ...)] for start, end in pairwise(accumulate(sizes, initial=0))]


@op(inputs=[Input("X", duplicable=True)], outputs=["Out"], attrs=[Attr("axis", int, 0)], dtypes=FLOATS + INTEGERS)
def concat(xp: Any, xs: list[Array], axis: int) -> Array:
    return xp.concat(xs, axis=axis)


@concat.grad(keeps=[])
def concat_grad(xp: Any, saved: Saved, dout: Array, axis: int) -> Grads:
    return {"X": _cut(dout, [shape[axis] for shape in saved.shape("X")], axis)}


@concat.cases
def concat_cases(rng: Generator) -> Iterator[Case]:
    yield Case("twelve", {"X": list(rng.normal(size=(12, 2, 3)))})
    yield Case("ragged", {"X": [rng.normal(size=(2, size)) for size in (1, 0, 3)]}, {"axis": -1})
    yield Case("bad-axis", {"X": list(rng.normal(size=(2, 3)))}, {"axis": 1}, invalid=True)


concat.reference(np.concatenate)


@op(inputs=["X"], outputs=[Output("Out", duplicable=True)], attrs=[Attr("sections", list[int]), Attr("axis", int, 0)])
def split(xp: Any, x: Array, sections: list[int], axis: int) -> list[Array]:
    return _cut(x, sections, axis)


@split.grad(keeps=[])
def split_grad(xp: Any, saved: Saved, douts: list[Array], sections: list[int], axis: int) -> Grads:
    return {"X": xp.concat(douts, axis=axis)}


@split.cases
def split_cases(rng: Generator) -> Iterator[Case]:
    yield Case("twelve", {"X": rng.normal(size=(2, 24))}, {"sections": [2] * 12, "axis": 1})
    yield Case("too-long", {"X": rng.normal(size=4)}, {"sections": [2, 3]}, invalid=True)


split.reference(lambda x, sections, axis: np.split(x, np.cumsum(sections)[:-1], axis))


@op(inputs=["X"], outputs=["Out"], attrs=[Attr("shape", list[int], [-1])])
def reshape(xp: Any, x: Array, shape: list[int]) -> Array:
    return xp.reshape(x, tuple(shape))


@reshape.grad(keeps=[])
def reshape_grad(xp: Any, saved: Saved, dout: Array, shape: list[int]) -> Grads:
    return {"X": xp.reshape(dout, saved.shape("X"))}


reshape.reference(lambda x, shape: x.reshape(shape))


@op(inputs=["X"], outputs=["Out"], attrs=[Attr("axes", list[int])])
def transpose(xp: Any, x: Array, axes: list[int]) -> Array:
    return xp.permute_dims(x, tuple(axes))


@transpose.grad(keeps=[])
def transpose_grad(xp: Any, saved: Saved, dout: Array, axes: list[int]) -> Grads:
    return {"X": xp.permute_dims(dout, tuple(sorted(range(len(axes)), key=lambda at: axes[at] % len(axes))))}


transpose.reference(np.transpose)
transpose.cases(lambda rng: [Case("cycle", {"X": rng.normal(size=(3, 3, 3))}, {"axes": [1, 2, 0]})])


@op(inputs=["X"], outputs=["Out"])
def mean(xp: Any, x: Array) -> Array:
    return xp.sum(x) / math.prod(x.shape)


@mean.grad(keeps=[])
def mean_grad(xp: Any, saved: Saved, dout: Array) -> Grads:
    return {"X": xp.broadcast_to(dout / math.prod(saved.shape("X")), saved.shape("X"))}


mean.reference(np.mean)


@op(inputs=["X"], outputs=["Out"], attrs=[Attr("axis", int, -1)])
def argmax(xp: Any, x: Array, axis: int) -> Array:
    return xp.argmax(x, axis=axis)


argmax.reference(np.argmax)
argmax.cases(one_matrix)


@op(inputs=["W", "Ids"], outputs=["Out"])
def lookup_table(xp: Any, table: Array, ids: Array) -> Array:
    if bool(xp.any((ids < 0) | (ids >= table.shape[0]))):  # A GPU would wrap around.
        raise IndexError("an id is outside the table")
    return xp.reshape(xp.take(table, xp.reshape(ids, (-1,)), axis=0), (*ids.shape, table.shape[1]))


@lookup_table.grad(keeps=["Ids"])
def lookup_table_grad(xp: Any, saved: Saved, dout: Array) -> Grads:
    rows, width = saved.shape("W")
    picks = xp.arange(rows)[:, None] == xp.reshape(saved["Ids"], (1, -1))
    return {"W": xp.astype(picks, dout.dtype) @ xp.reshape(dout, (-1, width))}


@lookup_table.cases
def lookup_table_cases(rng: Generator) -> Iterator[Case]:
    yield Case("repeated-ids", {"W": rng.normal(size=(5, 3)), "Ids": rng.integers(0, 5, (2, 6))})
    yield Case("bad-id", {"W": rng.normal(size=(5, 3)), "Ids": np.array([5])}, invalid=True)


lookup_table.reference(lambda table, ids: table[ids])
