"""One call of an op: its inputs and attrs."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

Tensors = dict[str, NDArray[Any]]  # By key: `X`, or `X[3]` for a member of a duplicable slot.


def flatten(slots: Mapping[str, Any]) -> dict[str, Any]:
    """Each tensor under its key, in the order of slots and members."""
    flat: dict[str, Any] = {}
    for name, value in slots.items():
        if isinstance(value, list | tuple):
            flat |= {f"{name}[{at}]": member for at, member in enumerate(value)}
        elif value is not None:
            flat[name] = value
    return flat


def nest(flat: Mapping[str, Any]) -> dict[str, Any]:
    slots: dict[str, Any] = {}
    for key, value in flat.items():
        slots[slot_of(key)] = value if key == slot_of(key) else [*slots.get(slot_of(key), ()), value]
    return slots


def slot_of(key: str) -> str:
    return key.partition("[")[0]


def is_inexact(dtype: Any) -> bool:
    return np.dtype(dtype).kind in "fc"


@dataclass(frozen=True)
class Case:
    """`inputs` holds NumPy arrays, in a list for a duplicable slot. An `invalid` case is one that must be refused.

    A `guessed` case may or may not be valid, so an op is free to refuse it.
    """

    name: str
    inputs: Mapping[str, Any] = field(default_factory=dict)
    attrs: Mapping[str, Any] = field(default_factory=dict)
    invalid: bool = False
    guessed: bool = False
    dtype: str | None = None

    @property
    def tensors(self) -> Tensors:
        return {key: np.asarray(value) for key, value in flatten(self.inputs).items()}

    @property
    def own_dtype(self) -> str | None:
        """The dtype that picks the kernel: that of the first floating input, or else of the first."""
        dtypes = sorted((array.dtype for array in self.tensors.values()), key=lambda dtype: not is_inexact(dtype))
        return self.dtype or (dtypes[0].name if dtypes else None)

    def with_tensors(self, tensors: Tensors) -> "Case":
        return replace(self, inputs={**self.inputs, **nest(self.tensors | tensors)})

    def fits(self, dtype: str) -> bool:
        """Whether the case can be given in a dtype."""
        own = self.own_dtype
        if own is None or own == dtype:
            return True
        return self.dtype is None and is_inexact(own) and (np.dtype(own).kind == "f" or np.dtype(dtype).kind == "c")

    def cast(self, dtype: str) -> "Case":
        """The case with its floating inputs in a dtype. Real data gains an imaginary part to become complex."""

        def convert(array: NDArray[Any]) -> NDArray[Any]:
            if np.dtype(dtype).kind == "c" and array.dtype.kind == "f":
                array = array + 0.5j * np.roll(array, 1)
            return np.asarray(array if is_inexact(dtype) else np.rint(array * 4)).astype(dtype)

        floating = {key: convert(array) for key, array in self.tensors.items() if is_inexact(array.dtype)}
        return replace(self.with_tensors(floating), dtype=dtype)
