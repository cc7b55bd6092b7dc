"""One renderer for each format of a report."""

from collections.abc import Callable

from opspec.reports.text import to_text
from opspec.spec.documents import to_json, to_yaml
from opspec.spec.report import Report

RENDERERS: dict[str, Callable[[Report], str]] = {"text": to_text, "yaml": to_yaml, "json": to_json}
