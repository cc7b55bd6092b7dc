"""Declaring and calling ops, and graph mode."""

import weakref

import numpy as np
import pytest

from opspec.library import Attr, Input, OpError, Program, op
from tests.executor_support import EXAMPLES

pytestmark = pytest.mark.usefixtures("_own_ops")

X = np.array([[1.0, -2.0], [0.5, 3.0]])


def same(xp, x):
    return x


def test_eager_calls():
    assert EXAMPLES["concat"]([X, X], axis=1).shape == (2, 4)
    assert EXAMPLES["assert_finite"](X) is None
    assert EXAMPLES["fill_constant"](shape=[1], value=2).tolist() == [2.0]
    assert [part.dtype for part in EXAMPLES["dropout"](X)] == [np.float64, np.bool_]


@pytest.mark.parametrize(
    ("attempt", "message"),
    [
        (lambda: op("relu")(same), "op relu: it is already declared, at .*elementwise.py"),
        (lambda: op("a", inputs=["X"], outputs=["X"])(same), "op a: the name 'X' is used twice"),
        (lambda: op("a", attrs=[Attr("n", dict)])(same), "op a: the attr n has the type"),
        (lambda: op("a", attrs=[Attr("n", int, 0.5)])(same), "op a: the attr n is int64, but was given 0.5"),
        (lambda: op("a", dtypes=["fp32"])(same), "op a: a kernel needs"),
        (lambda: op("a")(same).kernel(), "op a: it has two kernels for float32"),
        (lambda: op("a")(same).grad(keeps=["Z"]), "op a: `keeps` names Z"),
        (lambda: EXAMPLES["softmax"](X, axes=0), "op softmax: unknown attr axes; it has axis"),
        (lambda: EXAMPLES["softmax"](X, axis=True), "op softmax: the attr axis is int64"),
        (lambda: EXAMPLES["split"](X), "op split: the attr sections is required"),
        (lambda: EXAMPLES["concat"](X), "op concat: the input X must be a list of arrays"),
        (lambda: EXAMPLES["add"](X), "op add: the input Y must be one array"),
        (lambda: EXAMPLES["softmax"](X.astype(int)), "op softmax: it has no kernel for int64 on cpu"),
        (
            lambda: op("a", inputs=["X"], outputs=["A", "B"])(same)(X),
            "op a: its kernel returned 1 outputs, but it declares 2",
        ),
        (lambda: op("a", inputs=["X"])(same)(X), "op a: its kernel returned 1 outputs, but it declares 0"),
    ],
)
def test_mistakes_name_the_op_and_the_cause(attempt, message):
    with pytest.raises(OpError, match=message):
        attempt()


def test_program_adds_up_gradients_along_every_path():
    program = Program()
    x, seed = program.data(X.shape), program.data()
    hidden = program.append(EXAMPLES["tanh"], {"X": x})["Out"]
    out = program.append(EXAMPLES["multiply"], {"X": hidden, "Y": x})["Out"]
    grads = program.append_backward({out: seed}, [x])
    value, grad = program.run({x: X, seed: np.ones_like(X)}, [out, grads[x]])
    np.testing.assert_allclose(value, np.tanh(X) * X)
    np.testing.assert_allclose(grad, np.tanh(X) + X / np.cosh(X) ** 2)


@pytest.mark.parametrize(("keeps", "alive"), [([], False), (["Out"], True)])
def test_a_buffer_is_freed_unless_a_backward_keeps_it(keeps, alive):
    made, seen = [], []

    @op(inputs=[Input("X")], outputs=["Out"])
    def watched(xp, x):
        seen.append([reference() is not None for reference in made])
        made.append(weakref.ref(out := x + 1))
        return out

    watched.grad(keeps)(lambda xp, saved, dout: {"X": dout})
    program = Program()
    last = x = program.data()
    for _ in range(3):
        last = program.append(watched, {"X": last})["Out"]
    grads = program.append_backward({last: (seed := program.data())}, [x])
    program.run({x: X, seed: X}, [grads[x]])
    assert seen[2] == [alive, True]
