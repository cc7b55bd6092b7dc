"""Ops that work element by element."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy.random import Generator

from opspec.library import COMPLEX, FLOATS, INTEGERS, Array, Attr, Case, Input, Saved, op

Grads = dict[str, Any]


def conjugate(xp: Any, x: Array) -> Array:
    return xp.conj(x) if xp.isdtype(x.dtype, "complex floating") else x


def unbroadcast(xp: Any, grad: Array, shape: tuple[int, ...]) -> Array:
    """Sum a gradient over the axes along which its input was broadcast."""
    padded = (1,) * (grad.ndim - len(shape)) + shape
    axes = tuple(axis for axis, size in enumerate(padded) if size == 1)
    return xp.reshape(xp.sum(grad, axis=axes, keepdims=True), shape)


def one_matrix(rng: Generator) -> Iterator[Case]:
    yield Case("matrix", {"X": rng.normal(size=(5, 7))})


def two_operands(rng: Generator) -> Iterator[Case]:
    yield Case("same", {"X": rng.normal(size=(3, 4)), "Y": rng.normal(size=(3, 4))})
    yield Case("broadcast", {"X": rng.normal(size=(2, 1, 4)), "Y": rng.normal(size=(3, 1))})
    yield Case("mismatched", {"X": rng.normal(size=3), "Y": rng.normal(size=4)}, invalid=True)


@op(inputs=["X", "Y"], outputs=["Out"], dtypes=FLOATS + COMPLEX + INTEGERS)
def add(xp: Any, x: Array, y: Array) -> Array:
    return x + y


@add.grad(keeps=[])
def add_grad(xp: Any, saved: Saved, dout: Array) -> Grads:
    return {name: unbroadcast(xp, dout, saved.shape(name)) for name in ("X", "Y") if saved.needs(name)}


add.reference(np.add)
add.infer(np.broadcast_shapes)
add.cases(two_operands)


@op(inputs=["X", "Y"], outputs=["Out"], dtypes=FLOATS + COMPLEX + INTEGERS)
def multiply(xp: Any, x: Array, y: Array) -> Array:
    return x * y


@multiply.grad(keeps=["X", "Y"])
def multiply_grad(xp: Any, saved: Saved, dout: Array) -> Grads:
    pairs = [(name, other) for name, other in (("X", "Y"), ("Y", "X")) if saved.needs(name)]
    return {name: unbroadcast(xp, dout * conjugate(xp, saved[other]), saved.shape(name)) for name, other in pairs}


multiply.reference(np.multiply)
multiply.cases(two_operands)


@op("sum", inputs=[Input("X", duplicable=True)], outputs=["Out"], dtypes=FLOATS + INTEGERS)
def sum_(xp: Any, xs: list[Array]) -> Array:
    return xp.sum(xp.stack(xs), axis=0, dtype=xs[0].dtype)


@sum_.grad(keeps=[])
def sum_grad(xp: Any, saved: Saved, dout: Array) -> Grads:
    return {"X": [dout for _ in saved.shape("X")]}


sum_.reference(sum)


@op(inputs=["X"], outputs=["Out"], attrs=[Attr("factor", float, 2.0), Attr("bias", float, 0.0)])
def scale(xp: Any, x: Array, factor: float, bias: float) -> Array:
    return x * factor + bias


@scale.grad(keeps=[])
def scale_grad(xp: Any, saved: Saved, dout: Array, factor: float, bias: float) -> Grads:
    return {"X": dout * factor}


scale.reference(lambda x, factor, bias: np.polyval([factor, bias], x))


@op(inputs=["X"], outputs=["Out"], dtypes=(*FLOATS, "float16"))
def relu(xp: Any, x: Array) -> Array:
    return xp.maximum(x, xp.zeros_like(x))


@relu.grad(keeps=["Out"])
def relu_grad(xp: Any, saved: Saved, dout: Array) -> Grads:
    return {"X": xp.where(saved["Out"] > 0, dout, xp.zeros_like(dout))}


@relu.cases
def relu_cases(rng: Generator) -> Iterator[Case]:
    yield from one_matrix(rng)
    yield Case("at-the-kink", {"X": np.array([-1.0, 0.0, 2.0])})


relu.reference(lambda x: x * (x > 0))


@op(inputs=["X"], outputs=["Out"], dtypes=FLOATS + COMPLEX)
def tanh(xp: Any, x: Array) -> Array:
    return xp.tanh(x)


@tanh.grad(keeps=["Out"])
def tanh_grad(xp: Any, saved: Saved, dout: Array) -> Grads:
    return {"X": dout * conjugate(xp, 1 - saved["Out"] ** 2)}


tanh.reference(lambda x: np.sinh(x) / np.cosh(x))


@op(inputs=["X"], outputs=["Out"])
def sigmoid(xp: Any, x: Array) -> Array:
    return (1 + xp.tanh(x / 2)) / 2


@sigmoid.kernel(device="gpu")
def sigmoid_on_gpu(xp: Any, x: Array) -> Array:
    """A device's own kernel."""
    return 1 / (1 + xp.exp(-x))


@sigmoid.grad(keeps=["Out"])
def sigmoid_grad(xp: Any, saved: Saved, dout: Array) -> Grads:
    return {"X": dout * saved["Out"] * (1 - saved["Out"])}


sigmoid.reference(lambda x: np.exp(x) / (1 + np.exp(x)))
sigmoid.cases(one_matrix)


@op(inputs=["X"], outputs=[])
def assert_finite(xp: Any, x: Array) -> None:
    if not bool(xp.all(xp.isfinite(x))):
        raise ValueError("X is not finite")


@assert_finite.cases
def assert_finite_cases(rng: Generator) -> Iterator[Case]:
    yield from one_matrix(rng)
    yield Case("nan", {"X": np.array([np.nan])}, invalid=True)
