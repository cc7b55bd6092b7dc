"""Which types take all the values of which others, in a dialect that converts its arguments."""

_ENUMS = ("dtype", "layout", "memory_format", "qscheme")  # They are passed as whole numbers.


def takes(wide: str, narrow: str) -> bool:
    if wide.endswith("?"):
        return takes(wide[:-1], narrow.removesuffix("?"))
    wide, narrow = ("int64" if kind in _ENUMS else kind for kind in (wide, narrow))
    return (
        wide in (narrow, "Any")
        or (wide == "scalar" and narrow in ("int64", "float64"))
        or (wide, narrow) == ("Tensor?[]", "Tensor[]")
    )
