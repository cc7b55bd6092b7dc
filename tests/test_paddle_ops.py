"""What is read from C++ makers and from the op YAML."""

import pytest

from tests.paddle_sources import (
    BACKWARD,
    CC,
    COMPAT,
    DEFAULT_GRAD,
    OPERATORS,
    OPS,
    OWN_GRAD,
    X_TO_OUT,
    YAML,
    backward,
    cpp_op,
    op,
)


def bare(members):
    return [{key: value for key, value in member.items() if key != "source"} for member in members]


def read(repo, files, dialect="fluid"):
    spec = repo.read(files)
    assert "unread" not in spec
    return {op["name"]: op for op in spec["ops"] if op["dialect"] == dialect}


def test_slots_keep_their_order_and_flags(repo):
    make = """
        AddInput("Z", "").AsDuplicable().AsDispensable();
        AddInput(kName, R"DOC(AddInput("Fake"); )" })DOC");
        // AddInput("Gone", "");
        AddOutput("Out", "").AsIntermediate().AsExtra();
        AddAttr<int>("op_role", "");
    """
    blend = read(repo, {CC: cpp_op(make, before='static constexpr char kName[] = "A";')})["blend"]
    assert bare(blend["inputs"]) == [{"name": "Z", "duplicable": True, "optional": True}, {"name": "A"}]
    assert bare(blend["outputs"]) == [{"name": "Out", "intermediate": True, "extra": True}]
    assert "attrs" not in blend


def test_attr_types_and_defaults(repo):
    table = [
        ("int", "(2 << 12) - 1", "int32", 8191),
        ("int64_t", "kNone", "int64", -1),
        ("float", "2.0f / 3.0f", "float32", 0.6666667),
        ("double", "static_cast<double>(1)", "float64", 1.0),
        ("int", "framework::proto::VarType::FP32", "int32", 5),
        ("int", "std::numeric_limits<int>::max()", "int32", 2**31 - 1),
        ("int", "kSecond", "int32", 4),
        ("bool", "false", "bool", False),
        ("std::string", 'std::string("a" "b")', "string", "ab"),
        ("std::vector<float>", "std::vector<float>(2, 16.0)", "float32[]", [16.0, 16.0]),
        ("std::vector<std::string>", "{}", "string[]", []),
        ("Shape", "{1, -1}", "int64[]", [1, -1]),
        ("framework::BlockDesc *", "nullptr", "block", None),
        ("int", "platform::CoreCount()", "int32", "CoreCount()"),
    ]
    make = "".join(f'AddAttr<{row[0]}>("a{n}", "").SetDefault({row[1]});' for n, row in enumerate(table))
    before = "const int64_t kNone = -1; enum Mode { kFirst = 3, kSecond }; using Shape = std::vector<int64_t>;"
    attrs = read(repo, {CC: cpp_op(make, before=before)})["blend"]["attrs"]
    assert [(attr["type"], attr["default"]) for attr in attrs] == [row[2:] for row in table]
    assert [attr["name"] for attr in attrs if attr.get("computed")] == ["a13"]


def test_inheritance_templates_and_virtual_calls(repo):
    header = """
        template <typename T, bool kBinary = false>
        class Common : public framework::OpProtoAndCheckerMaker {
         public:
          void Make() override {
            AddFirst("X");
            if (kBinary) { AddInput("Y", ""); } else AddAttr<T>("fill", "").SetDefault(static_cast<T>(2));
            this->AddRest();
          }
         protected:
          void AddFirst(const std::string& name) { AddInput(name, ""); }
          virtual void AddRest() {}
        };
    """
    source = """
        #include "paddle/fluid/operators/common.h"
        class Binary : public Common<int, true> {
          void Make() override { Common<int, true>::Make(); AddOutput("Last", ""); }
          void AddRest() override;
        };
        void Binary::AddRest() { AddOutput("Out", ""); }
        REGISTER_OP_WITHOUT_GRADIENT(unary, ops::Op, ops::Common<float>)
        REGISTER_OPERATOR(binary, ops::Op, ops::Binary);
    """
    ops = read(repo, {f"{OPERATORS}/common.h": header, CC: source})
    assert bare(ops["unary"]["attrs"]) == [{"name": "fill", "type": "float32", "default": 2.0}]
    assert [slot["name"] for slot in ops["binary"]["inputs"] + ops["binary"]["outputs"]] == ["X", "Y", "Out", "Last"]


def test_macro_lists_make_makers_and_ops(repo):
    source = f"""
        #define EACH(apply) apply(sin, Sin); apply(cos, Cos)
        #define DEFINE(name, Name) \\
          class Name##Maker : public OpProtoAndCheckerMaker {{ /* a comment
            over two lines */ void Make() {{ AddInput(#Name, ""); }} }}; \\
          REGISTER_OPERATOR(name, Op, Name##Maker{DEFAULT_GRAD})
        EACH(DEFINE);
        #if 0
        DEFINE(tan, Tan);
        #endif
    """
    spec = repo.read({CC: source})
    assert spec["default_grad_ops"] == ["cos", "sin"]
    assert [(op["inputs"][0]["name"], op["source"]["line"]) for op in spec["ops"]] == [("Cos", 7), ("Sin", 7)]


@pytest.mark.parametrize(
    "source",
    [
        cpp_op(grad=", Mine", before="struct Mine : public framework::DefaultGradOpDescMaker<true> {};"),
        cpp_op(grad=", Mine<OpDesc>", before="template <class T> using Mine = framework::DefaultGradOpMaker<T, true>;"),
        cpp_op(grad=OWN_GRAD).replace("ops::BlendGradOp", f"ops::BlendGradOp{DEFAULT_GRAD}"),
        cpp_op(grad=" GRAD", before=f"#ifdef A\n#define GRAD\n#else\n#define GRAD {DEFAULT_GRAD}\n#endif"),
        cpp_op(grad=f"\n#ifdef A\n{OWN_GRAD}\n#else\n{DEFAULT_GRAD}\n#endif\n"),
    ],
)
def test_default_maker_in_disguise(repo, source):
    assert repo.read({CC: source})["default_grad_ops"] == ["blend"]


def test_what_cpp_backwards_keep(repo):
    assert read(repo, {CC: cpp_op(grad=DEFAULT_GRAD)})["blend"]["grad"]["keeps"] == ["X", "Out"]
    assert read(repo, {CC: cpp_op(grad=OWN_GRAD)})["blend"]["grad"] == {"maker": "custom", "keeps": ["X"], "order": 1}
    declared = 'DECLARE_NO_NEED_BUFFER_VARS_INFERER(Free, "X"); DECLARE_INPLACE_OP_INFERER(Same, {"X", "Out"});'
    source = cpp_op(grad=OWN_GRAD + ", ops::Same", before=declared)
    source = source.replace("ops::BlendGradOp", f"ops::BlendGradOp, ops::Free{OWN_GRAD}")
    blend = read(repo, {CC: source + "REGISTER_OPERATOR(blend_grad_grad, Op);"})
    assert list(blend) == ["blend"]
    assert (blend["blend"]["grad"], blend["blend"]["inplace"]) == ({"maker": "custom", "order": 2}, [["X", "Out"]])


def test_branches_that_open_the_same_brace(repo):
    helper = "void Helper() {\n#ifdef A\nif (a) {\n#else\nif (b) {\n#endif\n}}"
    assert list(read(repo, {CC: cpp_op(X_TO_OUT, before=helper)})) == ["blend"]


def test_yaml_becomes_a_proto_through_op_compat(repo):
    args = "Tensor[] x, Scalar s = 1, IntArray shape = {2, 3}, IntArray axes = {}, DataType dtype = DataType::FLOAT32"
    compat = """\
- op : blend_ (old_blend)
  inputs : {x : X}
  attrs : {s : scale}
  int_array :
    shape : {data_type : int, tensor_name : Shape}
    axes : {support_tensor : true}
  extra :
    attrs : [bool fast = false, 'int[] tile = {1, 2}']
"""
    files = {OPS: op(args, name="blend_"), COMPAT: compat}
    proto = read(repo, files)["old_blend"]
    assert bare(proto["inputs"]) == [
        {"name": "X", "duplicable": True},
        {"name": "STensor", "optional": True, "for_attr": "scale"},
        {"name": "Shape", "optional": True, "for_attr": "shape"},
    ]
    assert [(a["name"], a["type"], a["default"], a.get("extra", False)) for a in proto["attrs"]] == [
        ("scale", "float32", 1.0, False),
        ("shape", "int32[]", [2, 3], False),
        ("axes", "int64[]", [], False),
        ("dtype", "int32", 5, False),
        ("fast", "bool", False, True),
        ("tile", "int32[]", [1, 2], True),
    ]
    written = read(repo, files, "eager")["blend_"]
    assert [attr["type"] for attr in written["attrs"]] == ["scalar", "int_array", "int_array", "dtype"]
    assert written["aliases"] == ["old_blend"]


def test_what_a_yaml_backward_keeps(repo):
    forward = "blend (Tensor a, Tensor b) -> Tensor(result)"
    grad = backward(args="Tensor a, Tensor b, Tensor result, Tensor result_grad", forward=forward, no_need_buffer="a")
    ops = read(repo, {OPS: op("Tensor x, Tensor y", backward="blend_grad"), BACKWARD: grad}, "pir")
    assert ops["blend"]["grad"] == {"maker": "custom", "keeps": ["y", "out"], "order": 1}


@pytest.mark.parametrize(
    ("files", "expected"),
    [
        ({"python/paddle/utils/code_gen/api.yaml": op()}, {"eager"}),
        ({"paddle/phi/api/yaml/api.yaml": op(), "paddle/phi/api/yaml/legacy_api.yaml": ""}, {"fluid", "eager"}),
        ({"paddle/phi/api/yaml/legacy_ops.yaml": op()}, {"eager"}),
        ({"paddle/phi/api/yaml/static_ops.yaml": op()}, {"fluid"}),
        (
            {
                "paddle/phi/api/yaml/legacy_ops.yaml": op(),
                "paddle/fluid/ir/dialect/CMakeLists.txt": "set(files legacy_ops.parsed.yaml)",
            },
            {"pir", "eager"},
        ),
        ({"paddle/fluid/pir/dialect/operator/ir/ops.yaml": op()}, {"pir"}),
        ({"paddle/fluid/dialect/pd_op.yaml": "- name: blend\n  inputs: [{typename: Tensor, name: x}]\n"}, {"pir"}),
        ({OPS: op()}, {"fluid", "pir", "eager"}),
        ({OPS: op(invoke="other(x)")}, {"pir", "eager"}),
        ({f"{YAML}/legacy/static_ops.yaml": op()}, {"fluid"}),
        ({f"{YAML}/inconsistent/onednn_static.yaml": op()}, {"pir"}),
        ({f"{YAML}/fused_ops.yaml": op()}, {"fluid", "pir"}),
        ({f"{YAML}/fused_ops.yaml": op(support_dygraph_mode="true")}, {"fluid", "pir", "eager"}),
    ],
)
def test_which_dialects_a_file_feeds(repo, files, expected):
    ops = repo.read(files)["ops"]
    assert {(op["name"], op["dialect"], op["inputs"][0]["name"]) for op in ops} == {("blend", d, "x") for d in expected}


def test_sparse_prefix_and_later_entries(repo):
    ops = read(repo, {f"{YAML}/sparse_ops.yaml": op(), OPS: op("Tensor first") + op("Tensor later")})
    assert {name: op["inputs"][0]["name"] for name, op in ops.items()} == {"blend": "later", "sparse_blend": "x"}
