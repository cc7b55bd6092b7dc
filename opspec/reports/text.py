"""The report for a terminal or a CI log."""

from collections import Counter, defaultdict
from collections.abc import Iterator
from itertools import groupby

from click import style

from opspec.spec.report import SEVERITIES, Finding, Report

_COLOURS = {"error": "red", "warning": "yellow", "note": "blue", "fail": "red", "pass": "green"}


def printable(text: str) -> str:
    """Text from a repository, kept from moving the cursor, starting a line or giving a CI runner a command."""
    shown = "".join(c if c.isprintable() else c.encode("unicode_escape").decode() for c in text)
    return shown.replace("##[", "#\\#[").replace("##vso[", "#\\#vso[")


def to_text(report: Report) -> str:
    by_op: dict[tuple[str, ...], list[Finding]] = defaultdict(list)
    for finding in report.findings:
        by_op[tuple(sorted([finding.op, *finding.aliases])) if finding.op else ()].append(finding)
    groups = [sorted(group, key=lambda f: (SEVERITIES.index(f.severity), f.rule)) for group in by_op.values()]
    groups.sort(key=lambda group: SEVERITIES.index(group[0].severity))
    lines = [*(line for group in groups for line in _group(group)), *_coverage(report), _summary(report)]
    return "\n".join(lines) + "\n"


def _group(findings: list[Finding]) -> Iterator[str]:
    first = findings[0]
    title = f"op {first.op}" if first.op else "files"
    yield style(printable(title), bold=True) + printable(f" (also {', '.join(first.aliases)})" * bool(first.aliases))
    for _, run in groupby(findings, key=lambda finding: finding.rule):
        for finding in run:
            place = f"{finding.path}:{finding.line}" if finding.line else finding.path or ""
            label = style(finding.severity, fg=_COLOURS[finding.severity], bold=True)
            dialects = f" [{', '.join(finding.dialects)}]" if finding.dialects else ""
            yield f"  {label} " + printable(f"{finding.rule}  {place}{' (in the base)' * finding.in_base}").rstrip()
            yield f"    {printable(finding.message + dialects)}"
            if finding.reproduce:
                yield f"    reproduce: {printable(finding.reproduce)}"
        yield f"    why: {printable(finding.why)}"
        yield f"    fix: {printable(finding.fix)}"
    yield ""


def _coverage(report: Report) -> Iterator[str]:
    for device in sorted({row.device for row in report.coverage}):
        rows = [row for row in report.coverage if row.device == device]
        ran, checked = sum(row.ran for row in rows), sum(row.grad_checked for row in rows)
        yield printable(f"{device}: {ran} of {len(rows)} ops ran, {checked} with their gradient checked")
        for why in dict.fromkeys(filter(None, (row.why for row in rows))):
            names = [row.op for row in rows if row.why == why]
            yield printable(f"  {why}: {'all' if len(names) == len(rows) > 1 else ', '.join(names)}")


def _summary(report: Report) -> str:
    verdict = style(report.verdict, fg=_COLOURS[report.verdict], bold=True)
    if report.verdict == "error":
        return f"verdict: {verdict} (nothing was judged)"
    counts = Counter(finding.severity for finding in report.findings)
    listed = ", ".join(f"{counts[s]} {s}{'s' * (counts[s] > 1)}" for s in SEVERITIES if counts[s])
    sides = "..".join(_short(side) for side in (report.base, report.head) if side)
    return f"verdict: {verdict} ({listed or 'no findings'} in {printable(sides)})"


def _short(revision: str | None) -> str:
    return revision[:10] if revision and len(revision) >= 40 and revision.isalnum() else revision or ""
