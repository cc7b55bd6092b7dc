"""What users of the ops will notice between two releases, as Markdown."""

from collections import defaultdict

from opspec.diff.changes import (
    InplaceRemoved,
    KernelChanged,
    MemberAdded,
    MemberChanged,
    MemberRemoved,
    OpAdded,
    OpRemoved,
    Reordered,
    UnreadMended,
    UnreadTouched,
)
from opspec.reports.markup import code, prose
from opspec.reports.wording import sides
from opspec.rules import RULES
from opspec.spec.report import Finding, Report

_NOTICED = (OpRemoved, InplaceRemoved, MemberAdded, MemberRemoved, MemberChanged, Reordered, KernelChanged)
_BREAKING, _NEW, _COMPATIBLE, _EXPERIMENTAL, _UNREAD = _SECTIONS = (
    "Breaking changes",
    "New ops",
    "Compatible changes",
    "Experimental ops",
    "Not read, and so not compared",
)


def to_changelog(report: Report) -> str:
    if report.verdict == "error":
        return f"## Op changes\n\nNothing was compared: {prose(report.error or '', 2000)}\n"
    sections: dict[str | None, dict[str, list[str]]] = defaultdict(lambda: defaultdict(list))
    for finding in report.findings:
        reason = f" ({prose(finding.waiver.reason)})" if finding.waiver else ""
        sections[_section(finding)][finding.op or finding.path or ""].append(prose(finding.message) + reason)
    added = {signature.op: signature.after for signature in report.signatures}
    lines = [f"## Op changes in {code(sides(report))}"]
    for title in filter(sections.__contains__, _SECTIONS):
        lines += ["", f"### {title}", ""]
        for op, entries in sections[title].items():
            lines.append(f"- {code(added.get(op) or op)}" if title == _NEW else f"- {code(op)}: {' '.join(entries)}")
    return "\n".join(lines if len(lines) > 1 else [*lines, "", "None."]) + "\n"


def _section(finding: Finding) -> str | None:
    """By the rule's own severity: a break that the policy tolerates is still a break."""
    if (rule := RULES.get(finding.rule)) is None:
        return None
    if rule.kind is OpAdded:
        return _EXPERIMENTAL if finding.experimental else _NEW
    if rule.kind in (UnreadTouched, UnreadMended):
        return _UNREAD
    if rule.kind not in _NOTICED and rule.id != "grad-removed":
        return None
    return _EXPERIMENTAL if finding.experimental else _BREAKING if rule.severity == "error" else _COMPATIBLE
