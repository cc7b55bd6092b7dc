"""One renderer for each format of a report. A renderer is imported only when it is used."""

import pkgutil
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from opspec.spec.report import Report

FORMATS = {
    "text": "reports.text:to_text",
    "yaml": "spec.documents:to_yaml",
    "json": "spec.documents:to_json",
    "markdown": "reports.markdown:to_markdown",
    "github": "reports.annotations:to_annotations",
    "sarif": "reports.sarif:to_sarif",
    "gitlab": "reports.code_quality:to_code_quality",
    "junit": "reports.junit:to_junit",
    "changelog": "reports.changelog:to_changelog",
}
SUFFIXES = {".json": "json", ".yaml": "yaml", ".yml": "yaml", ".md": "markdown", ".sarif": "sarif", ".xml": "junit"}


def render(report: "Report", form: str, source_url: str | None = None) -> str:
    renderer = pkgutil.resolve_name(f"opspec.{FORMATS[form]}")
    text: str = renderer(report, source_url) if form == "markdown" else renderer(report)
    return text
