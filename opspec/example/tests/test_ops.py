"""The example library's own tests."""

from typing import Any

import numpy as np
import oplib

from opspec.testing import OpTest, skip_check_grad_ci

RNG = np.random.default_rng(0)
X, Y = RNG.normal(size=(2, 4, 4))


class Forward(OpTest):
    def test_check_output(self) -> None:
        self.check_output()


class Both(Forward):
    def test_check_grad(self) -> None:
        self.check_grad([name for name in self.inputs if name != "Ids"])


class TestConcat(OpTest):
    """The members' names sort as x0, x1, x10, x11, x2; their order is that of the list."""

    def setUp(self) -> None:
        members = list(RNG.normal(size=(12, 2, 3)))
        self.op_type = "concat"
        self.inputs = {"X": [(f"x{at}", member) for at, member in enumerate(members)]}
        self.attrs = {"axis": 1}
        self.outputs = {"Out": np.hstack(members)}

    def test_check_output(self) -> None:
        self.check_output()

    def test_check_grad(self) -> None:
        self.check_grad(["x2", "x10"], "Out")


class TestDropout(OpTest):
    def setUp(self) -> None:
        self.op_type, self.inputs = "dropout", {"X": X}

    def test_drops_nothing_at_zero(self) -> None:
        self.attrs, self.outputs = {"p": 0.0}, {"Out": X}
        self.check_output(no_check_set=["Mask"])

    def test_check_grad(self) -> None:
        self.check_grad(["X"], "Out")


@skip_check_grad_ci(reason="Every element lies at the kink.")
class TestReluAtZero(Forward):
    def setUp(self) -> None:
        self.op_type, self.inputs, self.outputs = "relu", {"X": np.zeros(3)}, {"Out": np.zeros(3)}


def _make(base: type, op_type: str, inputs: dict[str, Any], outputs: dict[str, Any], **attrs: Any) -> None:
    name = "Test" + op_type.title().replace("_", "")
    fields = {"op_type": op_type, "inputs": inputs, "outputs": outputs, "attrs": attrs}
    globals()[name] = type(name, (base,), fields)


IMAGE, FILTER, IDS = RNG.normal(size=(1, 2, 4, 4)), RNG.normal(size=(3, 2, 2, 2)), np.array([3, 0, 3])
UNIT = (X - X.mean(1, keepdims=True)) / X.std(1, keepdims=True)

_make(Both, "add", {"X": X, "Y": Y[0]}, {"Out": X + Y[0]})
_make(Both, "multiply", {"X": X + 1j * Y, "Y": Y - 1j}, {"Out": (X + 1j * Y) * (Y - 1j)})
_make(Both, "sum", {"X": [X, Y, X]}, {"Out": 2 * X + Y})
_make(Both, "scale", {"X": X}, {"Out": 3 * X + 1}, factor=3, bias=1)
_make(Both, "relu", {"X": X.astype(np.float16)}, {"Out": X.clip(0)})
_make(Both, "tanh", {"X": X}, {"Out": np.tanh(X)})
_make(Both, "sigmoid", {"X": X.astype(np.float32)}, {"Out": 1 / (1 + np.exp(-X))})
_make(Both, "split", {"X": X}, {"Out": [X[:1], X[1:]]}, sections=[1, 3])
_make(Both, "reshape", {"X": X}, {"Out": X.reshape(2, 8)}, shape=[2, -1])
_make(Both, "transpose", {"X": X}, {"Out": X.T}, axes=[1, 0])
_make(Both, "mean", {"X": X}, {"Out": X.mean()})
_make(Both, "lookup_table", {"W": X, "Ids": IDS}, {"Out": X[IDS]})
_make(Both, "matmul", {"X": X, "Y": Y}, {"Out": X @ Y})
_make(Both, "softmax", {"X": X}, {"Out": np.exp(X) / np.exp(X).sum(0)}, axis=0)
_make(Both, "layer_norm", {"X": X, "Scale": Y[0], "Bias": Y[1]}, {"Y": UNIT * Y[0] + Y[1]}, epsilon=0)
_make(Both, "conv2d", {"Input": IMAGE, "Filter": FILTER}, {"Output": oplib.layers.conv2d_reference(IMAGE, FILTER, 1)})
_make(Forward, "argmax", {"X": X}, {"Out": X.argmax(-1)})
_make(Forward, "assert_finite", {"X": X}, {})
_make(Forward, "fill_constant", {}, {"Out": np.full(2, 7.0)}, shape=[2], value=7)
_make(Forward, "normal", {}, {"Out": np.full(3, 5.0)}, shape=[3], mean=5, std=0)
del Forward, Both  # They are only bases, so no runner should collect them.
