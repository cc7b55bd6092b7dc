"""A file as an editor saves it reads like a clean one."""

import codecs
import json

import pytest

from tests.paddle_sources import BACKWARD, CC, KERNELS, OPS, OWN_GRAD, TEST, TESTED, backward, cpp_op, kernel, op
from tests.support import opspec, report_of, summary

PADDLE = {
    OPS: op(backward="blend_grad"),
    BACKWARD: backward(),
    TEST: TESTED,
    KERNELS: "#define BOTH \\\n float, double\n" + kernel("BOTH"),
    KERNELS.replace("cpu", "gpu"): kernel(device="GPU"),
    CC: cpp_op(grad=OWN_GRAD, name="old"),
    "test/white_list/op_accuracy_white_list.py": "NO_CHECK = ['blend']\n",
    "test/white_list/precision_white_list": "test_blend_op\n",
}
TORCH = {
    "ops.cpp": 'TORCH_LIBRARY(lib, m) {\n  DEFINE("a(Tensor x) -> Tensor");\n}\n',
    "macros.h": "#define DEFINE(schema) \\\n  m.def(schema)\n",
    "ops.py": "import torch\n\n@torch.library.custom_op('lib::b', mutates_args=())\n"
    "def b(x: torch.Tensor) -> torch.Tensor:\n    return x\n\nb.register_autograd(print)\n",
    "tests/test_b.py": "def test_b():\n    b(x).backward()\n",
}


def comment(path, words):
    return (b"// " if path.endswith((".cc", ".cpp", ".h")) else b"# ") + words + b"\n"


SAVED = {
    "CRLF": lambda path, content: content.replace(b"\n", b"\r\n"),
    "BOM": lambda path, content: codecs.BOM_UTF8 + content,
    "Chinese": lambda path, content: content + comment(path, "混合算子。".encode()),
    "GBK": lambda path, content: content + comment(path, "混合算子。".encode("gbk")),
    "Latin-1": lambda path, content: content + comment(path, b"caf\xe9 \xff"),
    "no last newline": lambda path, content: content.rstrip(),
}


@pytest.mark.parametrize("form", SAVED)
@pytest.mark.parametrize("files", [PADDLE, TORCH], ids=["paddle", "torch"])
def test_sources(repo, files, form):
    clean = repo.read(files)
    saved = repo.read({path: SAVED[form](path, text.encode()) for path, text in files.items()})
    assert len(clean["ops"]) > 1
    assert "unread" not in clean
    assert saved | {"revision": ""} == clean | {"revision": ""}
    assert repo.diff("HEAD^..HEAD")["findings"] == []


@pytest.mark.parametrize("form", ["CRLF", "BOM", "Chinese", "no last newline"])
def test_policies_waivers_and_specs(repo, tmp_path, form):
    def save(file):
        file.write_bytes(SAVED[form]("", file.read_bytes()))

    repo.write({"opspec.yaml": "rules:\n  attr-added-optional: off\n", OPS: op("Tensor x, int n")})
    save(repo.path / "opspec.yaml")
    repo.commit({})
    assert opspec("generate", "--repo", repo.path, "-o", tmp_path / "old.yaml").exit_code == 0
    repo.write({OPS: op("Tensor x, int k, bool b = true")})
    findings = repo.diff("HEAD")["findings"]
    opspec("waive", *(f["fingerprint"] for f in findings), "--reason", "改名", "--base", "HEAD", "--repo", repo.path)
    for file in (tmp_path / "old.yaml", *repo.path.glob(".opspec/waivers/*")):
        save(file)
    assert {f["waiver"]["reason"] for f in repo.diff("HEAD")["findings"]} == {"改名"}
    (tmp_path / "new.json").write_text(json.dumps(repo.spec()))
    compared = report_of(tmp_path / "old.yaml", tmp_path / "new.json", "--policy", repo.path / "opspec.yaml")
    assert summary(compared["findings"]) == summary(findings)
