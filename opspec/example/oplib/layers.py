"""The ops of a neural network."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy.random import Generator

from oplib.elementwise import Grads, conjugate, one_matrix, unbroadcast
from opspec.library import COMPLEX, FLOATS, Array, Attr, Case, Input, Saved, op


@op(inputs=["X", "Y"], outputs=["Out"], dtypes=FLOATS + COMPLEX)
def matmul(xp: Any, x: Array, y: Array) -> Array:
    if min(x.ndim, y.ndim) < 2:
        raise ValueError("X and Y must be matrices, or batches of them")
    return x @ y


@matmul.grad(keeps=["X", "Y"])
def matmul_grad(xp: Any, saved: Saved, dout: Array) -> Grads:
    grads = {}
    if saved.needs("X"):
        grads["X"] = dout @ conjugate(xp, xp.matrix_transpose(saved["Y"]))
    if saved.needs("Y"):
        grads["Y"] = conjugate(xp, xp.matrix_transpose(saved["X"])) @ dout
    return {name: unbroadcast(xp, grad, saved.shape(name)) for name, grad in grads.items()}


@matmul.cases
def matmul_cases(rng: Generator) -> Iterator[Case]:
    yield Case("square", {"X": rng.normal(size=(4, 4)), "Y": rng.normal(size=(4, 4))})
    yield Case("batched", {"X": rng.normal(size=(2, 3, 4)), "Y": rng.normal(size=(4, 5))})
    yield Case("mismatched", {"X": rng.normal(size=(2, 3)), "Y": rng.normal(size=(2, 3))}, invalid=True)


matmul.reference(lambda x, y: np.einsum("...ij,...jk->...ik", x, y))


@op(inputs=["X"], outputs=["Out"], attrs=[Attr("axis", int, -1)])
def softmax(xp: Any, x: Array, axis: int) -> Array:
    powers = xp.exp(x - xp.max(x, axis=axis, keepdims=True))
    return powers / xp.sum(powers, axis=axis, keepdims=True)


@softmax.grad(keeps=["Out"])
def softmax_grad(xp: Any, saved: Saved, dout: Array, axis: int) -> Grads:
    return {"X": saved["Out"] * (dout - xp.sum(dout * saved["Out"], axis=axis, keepdims=True))}


softmax.reference(lambda x, axis: np.exp(x) / np.exp(x).sum(axis, keepdims=True))
softmax.cases(one_matrix)


def _normalized(xp: Any, x: Array, epsilon: float) -> tuple[Array, Array]:
    deviation = xp.sqrt(xp.var(x, axis=-1, keepdims=True) + epsilon)
    return (x - xp.mean(x, axis=-1, keepdims=True)) / deviation, deviation


@op(
    inputs=["X", Input("Scale", optional=True), Input("Bias", optional=True)],
    outputs=["Y"],
    attrs=[Attr("epsilon", float, 1e-5)],
)
def layer_norm(xp: Any, x: Array, scale: Array | None, bias: Array | None, epsilon: float) -> Array:
    y = _normalized(xp, x, epsilon)[0]
    y = y if scale is None else y * scale
    return y if bias is None else y + bias


@layer_norm.grad(keeps=["X", "Scale"])
def layer_norm_grad(xp: Any, saved: Saved, dy: Array, epsilon: float) -> Grads:
    unit, deviation = _normalized(xp, saved["X"], epsilon)
    dunit = dy if saved["Scale"] is None else dy * saved["Scale"]
    along = xp.mean(dunit, axis=-1, keepdims=True) + unit * xp.mean(dunit * unit, axis=-1, keepdims=True)
    rest = {name: grad for name, grad in (("Scale", dy * unit), ("Bias", dy)) if saved.needs(name)}
    return {"X": (dunit - along) / deviation} | {n: unbroadcast(xp, g, saved.shape(n)) for n, g in rest.items()}


@layer_norm.reference
def layer_norm_reference(x: Array, scale: Array | None, bias: Array | None, epsilon: float) -> Array:
    rows = np.array([(row - row.mean()) / np.sqrt(row.var() + epsilon) for row in x])
    return rows * (1 if scale is None else scale) + (0 if bias is None else bias)


@layer_norm.cases
def layer_norm_cases(rng: Generator) -> Iterator[Case]:
    yield Case("affine", {"X": rng.normal(size=(4, 8)), "Scale": rng.normal(size=8), "Bias": rng.normal(size=8)})
    yield from one_matrix(rng)


def _windows(x_shape: tuple[int, ...], filter_shape: tuple[int, ...], stride: int) -> Iterator[tuple[int, int, Any]]:
    """For each place in the filter, the index of the input elements that meet it."""
    (_, _, height, width), (_, _, rows, columns) = x_shape, filter_shape
    if stride < 1 or rows > height or columns > width:
        raise ValueError("the stride must be positive, and the filter no larger than the input")
    for i in range(rows):
        for j in range(columns):
            yield i, j, (..., slice(i, i + height - rows + 1, stride), slice(j, j + width - columns + 1, stride))


@op(inputs=["Input", "Filter"], outputs=["Output"], attrs=[Attr("stride", int, 1)], precision_listed=True)
def conv2d(xp: Any, x: Array, weights: Array, stride: int) -> Array:
    windows = _windows(x.shape, weights.shape, stride)
    terms = [xp.tensordot(x[window], weights[:, :, i, j], axes=((1,), (1,))) for i, j, window in windows]
    return xp.moveaxis(xp.sum(xp.stack(terms), axis=0), -1, 1)


@conv2d.grad(keeps=["Input", "Filter"])
def conv2d_grad(xp: Any, saved: Saved, dout: Array, stride: int) -> Grads:
    x, weights = saved["Input"], saved["Filter"]
    dx, dweights = xp.zeros_like(x), xp.zeros_like(weights)
    for i, j, window in _windows(x.shape, weights.shape, stride):
        dx[window] += xp.moveaxis(xp.tensordot(dout, weights[:, :, i, j], axes=((1,), (0,))), -1, 1)
        dweights[:, :, i, j] = xp.tensordot(dout, x[window], axes=((0, 2, 3), (0, 2, 3)))
    return {"Input": dx, "Filter": dweights}


@conv2d.reference
def conv2d_reference(x: Array, weights: Array, stride: int) -> Array:
    patches = np.lib.stride_tricks.sliding_window_view(x, weights.shape[1:], axis=(1, 2, 3))
    return np.einsum("nhwcij,ocij->nohw", patches[:, 0, ::stride, ::stride], weights)


@conv2d.cases
def conv2d_cases(rng: Generator) -> Iterator[Case]:
    inputs = {"Input": rng.normal(size=(2, 3, 6, 5)), "Filter": rng.normal(size=(4, 3, 3, 2))}
    yield Case("plain", inputs)
    yield Case("strided", inputs, {"stride": 2})
    yield Case("zero-stride", inputs, {"stride": 0}, invalid=True)
