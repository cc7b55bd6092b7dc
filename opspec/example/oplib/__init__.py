"""An example library. Its kernels use only the array API standard, so they run on NumPy and on CuPy."""

from oplib import elementwise, layers, layout, sources

__all__ = ["elementwise", "layers", "layout", "sources"]
