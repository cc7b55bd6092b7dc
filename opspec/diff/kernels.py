"""How the kernels changed. They are compared as declared, so the machines that made the specs do not matter."""

from collections import defaultdict
from collections.abc import Iterator

from opspec.diff.changes import KernelChanged
from opspec.diff.families import Families
from opspec.spec.model import Kernel, Spec


def kernel_changes(families: Families, base: Spec, head: Spec) -> Iterator[KernelChanged]:
    sides: dict[str, tuple[list[Kernel], list[Kernel]]] = defaultdict(lambda: ([], []))
    for side, spec in enumerate((base, head)):
        for kernel in spec.kernels:
            sides[kernel.name][side].append(kernel)
    for name, (before, after) in sides.items():
        family = next(iter(families.named(name)), None)
        if family and not (family.base and family.head):
            continue  # The op came or went, and that is the finding.
        devices = {kernel.device for kernel in (*before, *after)}
        # A kernel for any device stands for the CPU and the GPU as soon as one side names a device.
        for device in sorted(devices if devices == {"any"} else (devices - {"any"}) | {"cpu", "gpu"}):
            old, new = (
                frozenset(dtype for k in kernels if k.device in (device, "any") for dtype in k.dtypes)
                for kernels in (before, after)
            )
            if old != new:
                yield KernelChanged(family, name, device, old, new, (after or before)[0].source)
