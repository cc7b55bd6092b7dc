"""Op tests for a Python library, under pytest or unittest. See docs/python-ops.md."""

from opspec.testing.op_test import OpTest, skip_check_grad_ci

__all__ = ["OpTest", "skip_check_grad_ci"]
