"""`opspec.yaml`, the repository's own settings."""

import msgspec

from opspec.errors import OpspecError
from opspec.spec.documents import load_yaml

FILE = "opspec.yaml"


class Policy(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    registry: str | None = None


def parse_policy(text: str | None) -> Policy:
    try:
        return msgspec.convert(load_yaml(text or "", FILE) or {}, Policy)
    except msgspec.ValidationError as error:
        raise OpspecError(f"cannot read {FILE}: {error}") from error
