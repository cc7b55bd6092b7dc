"""Ops that make data, or draw it."""

from typing import Any

import numpy as np

from oplib.elementwise import Grads
from opspec.library import FLOATS, INTEGERS, Array, Attr, Case, Saved, op


@op(outputs=["Out"], attrs=[Attr("shape", list[int], [2, 3]), Attr("value", float, 1.0)], dtypes=FLOATS + INTEGERS)
def fill_constant(xp: Any, shape: list[int], value: float, dtype: Any) -> Array:
    return xp.astype(xp.full(tuple(shape), value), dtype)


fill_constant.reference(lambda shape, value: np.full(shape, value))


@op(outputs=["Out"], attrs=[Attr("shape", list[int]), Attr("mean", float, 0.0), Attr("std", float, 1.0)], random=True)
def normal(xp: Any, shape: list[int], mean: float, std: float, rng: Any, dtype: Any) -> Array:
    if std < 0:
        raise ValueError("std must not be negative")
    return xp.astype(xp.asarray(rng.standard_normal(tuple(shape))) * std + mean, dtype)


normal.cases(
    lambda rng: [
        Case("shifted", attrs={"shape": [50, 40], "mean": 2.0, "std": 3.0}),
        Case("0-d", attrs={"shape": []}),
        Case("negative-std", attrs={"shape": [2], "std": -1.0}, invalid=True),
    ]
)


@op(inputs=["X"], outputs=["Out", "Mask"], attrs=[Attr("p", float, 0.5)], random=True)
def dropout(xp: Any, x: Array, p: float, rng: Any) -> tuple[Array, Array]:
    if not 0 <= p < 1:
        raise ValueError("p must be at least 0 and below 1")
    mask = xp.asarray(rng.random(x.shape)) >= p
    return x * xp.astype(mask, x.dtype) / (1 - p), mask


@dropout.grad(keeps=["Mask"])
def dropout_grad(xp: Any, saved: Saved, dout: Array, dmask: None, p: float) -> Grads:
    return {"X": dout * xp.astype(saved["Mask"], dout.dtype) / (1 - p)}


dropout.cases(
    lambda rng: [
        Case("large", {"X": rng.normal(size=(40, 50))}, {"p": 0.25}),
        Case("p-of-one", {"X": rng.normal(size=3)}, {"p": 1.0}, invalid=True),
    ]
)
