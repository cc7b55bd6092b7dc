"""Small sources in Paddle's forms."""

from textwrap import dedent, indent

YAML = "paddle/phi/ops/yaml"
OPS, BACKWARD, COMPAT = f"{YAML}/ops.yaml", f"{YAML}/backward.yaml", f"{YAML}/op_compat.yaml"
OPERATORS = "paddle/fluid/operators"
CC = f"{OPERATORS}/blend_op.cc"
TEST = "test/legacy_test/test_blend_op.py"

DEFAULT_GRAD = ", paddle::framework::DefaultGradOpMaker<paddle::framework::OpDesc, true>"
OWN_GRAD = ", ops::BlendGradMaker<paddle::framework::OpDesc>, ops::BlendGradMaker<paddle::imperative::OpBase>"
X_TO_OUT = 'AddInput("X", "doc"); AddOutput("Out", "doc");'


def op(args="Tensor x", output="Tensor(out)", name="blend", **keys):
    extra = "".join(f"  {key} : {value}\n" for key, value in keys.items())
    return f"- op : {name}\n  args : ({args})\n  output : {output}\n  kernel :\n    func : {name}\n{extra}\n"


def backward(name="blend_grad", args="Tensor x, Tensor out_grad", forward="blend (Tensor x) -> Tensor(out)", **keys):
    return op(args, "Tensor(x_grad)", name, forward=forward, **keys).replace("- op :", "- backward_op :")


def cpp_op(make=X_TO_OUT, grad="", name="blend", before=""):
    grad_op = f"REGISTER_OPERATOR({name}_grad, ops::BlendGradOp);" if grad else ""
    return f"""\
#include "paddle/fluid/framework/op_registry.h"
{before}
namespace paddle::operators {{
class BlendMaker : public framework::OpProtoAndCheckerMaker {{
 public:
  void Make() override {{
    {make}
  }}
}};
template <typename T>
class BlendGradMaker : public framework::SingleGradOpMaker<T> {{
  void Apply(GradOpPtr<T> op) const override {{
    op->SetType(this->ForwardOpType() + "_grad");
    op->SetInput("X", this->Input("X"));
    op->SetInput(framework::GradVarName("Out"), this->OutputGrad("Out"));
  }}
}};
}}
REGISTER_OPERATOR({name}, ops::BlendOp, ops::BlendMaker{grad});
{grad_op}
"""


KERNELS = "paddle/phi/kernels/cpu/blend_kernel.cc"


def kernel(dtypes="float, double", name="blend", device="CPU"):
    return f"PD_REGISTER_KERNEL({name}, {device}, ALL_LAYOUT, phi::BlendKernel, {dtypes}) {{}}\n"


HEADER = "import unittest\nimport numpy as np\nimport paddle\nfrom op_test import OpTest, skip_check_grad_ci\n"
CHECKS = "def test_check_grad(self):\n    self.check_grad(['X'], 'Out')\n"


def op_test(name="TestBlend", body="", op_type="blend", dtype="float64", decorator=""):
    return f"""
{decorator}
class {name}(OpTest):
    def setUp(self):
        self.op_type = "{op_type}"
        self.inputs = {{"X": np.random.random((4, 5)).astype("{dtype}")}}

    def test_check_output(self):
        self.check_output()

{indent(dedent(body), "    ")}
"""


TESTED = HEADER + op_test(body=CHECKS)
DIFFERENTIABLE = {OPS: op(backward="blend_grad"), BACKWARD: backward(), TEST: TESTED}
