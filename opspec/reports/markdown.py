"""The report for a comment or a step summary: the verdict, what to do, and then the detail."""

from collections import Counter
from collections.abc import Iterator, Sequence
from urllib.parse import quote

from opspec.reports.markup import code, fenced, folded, prose
from opspec.reports.wording import (
    can_be_waived,
    counted,
    is_commit,
    printable,
    shown_script,
    sides,
    standing,
    tally,
    urgency,
    waive_command,
)
from opspec.spec.documents import plain_yaml
from opspec.spec.report import Finding, Report

SUMMARY_LIMIT = 1_000_000
_SHOWN = 30
_SHORTEST_ROW = 40
_TITLES = {"pass": "✅ opspec passed", "fail": "❌ opspec failed", "error": "⚠️ opspec could not run"}
_MARKS = {"error": "❌", "warning": "⚠️", "note": "🔹", "waived": "☑️", "approved": "✅"}


def to_markdown(report: Report, source_url: str | None = None, limit: int | None = None) -> str:
    """`source_url` is followed by `/COMMIT/PATH` to show a file. To fit `limit` bytes, the least urgent goes first."""
    page = _Page(report, source_url)
    count = len(report.findings)
    if limit is None or count * _SHORTEST_ROW < limit:
        whole = page.text(count, with_yaml=True)
        if limit is None or len(whole.encode()) <= limit:
            return whole
    count = min(count, limit // _SHORTEST_ROW)
    while (size := len((text := page.text(count, with_yaml=False)).encode())) > limit and count:
        count = min(count - 1, count * limit * 95 // (size * 100))
    return text if size <= limit else page.heading()


class _Page:
    def __init__(self, report: Report, source_url: str | None) -> None:
        self._report, self._source_url = report, source_url
        worst: dict[str | None, int] = {}
        for finding in report.findings:
            worst[finding.op] = min(urgency(finding), worst.get(finding.op, 9))
        self._by_op = lambda f: (worst[f.op], f.op or "", urgency(f), f.rule)
        self._findings = sorted(report.findings, key=lambda f: (urgency(f), f.op or ""))

    def heading(self) -> str:
        report = self._report
        if report.verdict == "error":
            cause = prose(report.error or "no cause was given", 2000)
            return f"### {_TITLES['error']}\n\nNothing was judged, so this is not a pass. The cause: {cause}\n"
        return f"### {_TITLES[report.verdict]}: {tally(report)}\n"

    def text(self, count: int, *, with_yaml: bool) -> str:
        kept, left_out = self._findings[:count], self._findings[count:]
        first = [finding for finding in kept[:_SHOWN] if finding.severity != "note" or finding.status != "open"]
        parts = [self.heading()]
        if len(self._findings) > _SHOWN:
            parts.append(_by_rule(self._findings))
        if first:
            parts += [self._table(first), self._signatures(first), self._advice(first)]
        shown = {id(finding) for finding in first}
        if rest := [finding for finding in kept if id(finding) not in shown]:
            noun = "note" if all(finding.severity == "note" for finding in rest) else "more finding"
            parts.append(folded(counted(len(rest), noun), f"{self._table(rest)}\n{self._signatures(rest, first)}"))
        parts.append(self._coverage())
        if not with_yaml:
            errors = sum(finding.fails for finding in left_out)
            lost = f"{counted(len(left_out), 'finding')} ({counted(errors, 'open error')}) and " * bool(left_out)
            parts.append(f"To fit the size limit, this leaves out {lost}the YAML report. The job's output has all.\n")
        elif self._findings:
            parts.append(folded("The report as YAML", fenced("yaml", [plain_yaml(self._report).rstrip("\n")])))
        if sides(self._report):
            parts.append(f"<sub>Judged {code(sides(self._report))}</sub>\n")
        return "\n".join(filter(None, parts))

    def _table(self, findings: Sequence[Finding]) -> str:
        rows, last = ["| Op | Finding | What changed | Where |", "| --- | --- | --- | --- |"], None
        for finding in sorted(findings, key=self._by_op):
            kind = finding.severity if finding.status == "open" else finding.status
            what = [prose(finding.message), *(f"**{name.capitalize()}:** {prose(t)}" for name, t in standing(finding))]
            op = code(finding.op) if finding.op and finding.op != last else "" if finding.op else "—"
            label = f"{_MARKS[kind]}&nbsp;{kind}<br>{code(finding.rule)}"
            rows.append(f"| {op} | {label} | {'<br>'.join(what)} | {self._place(finding)} |")
            last = finding.op
        return "\n".join(rows) + "\n"

    def _place(self, finding: Finding) -> str:
        if not finding.path:
            return ""
        label = code(finding.path.rpartition("/")[2] + f":{finding.line}" * bool(finding.line))
        revision = self._report.base if finding.in_base else self._report.head
        root = f"{self._source_url}/{quote(revision or '')}" if self._source_url and is_commit(revision) else "."
        path = "/".join(part for part in finding.path.split("/") if part != "..")
        link = f"[{label}]({root}/{quote(path)}{f'#L{finding.line}' * bool(finding.line)})"
        return link + " in the base" * finding.in_base

    def _signatures(self, findings: Sequence[Finding], but: Sequence[Finding] = ()) -> str:
        def names(listed: Sequence[Finding]) -> set[str | None]:
            return {name for finding in listed for name in (finding.op, *finding.aliases)}

        ops = names(findings) - names(but)
        lines = [
            f"{sign} {_inert(text)}"
            for signature in self._report.signatures
            if signature.op in ops
            for sign, text in (("-", signature.before), ("+", signature.after))
            if text
        ]
        return fenced("diff", lines) if lines else ""

    def _advice(self, findings: Sequence[Finding]) -> str:
        pending = [finding for finding in findings if finding.status == "open"]
        lines = [f"- {code(f.rule)}: {prose(f.why)} **Fix:** {prose(f.fix)}" for f in pending]
        lines += [
            f"- To reproduce the fault in {code(f.op or '')}: {code(f.reproduce)}" for f in pending if f.reproduce
        ]
        parts = ["**What to do**\n\n" + "".join(f"{line}\n" for line in dict.fromkeys(lines))] * bool(lines)
        parts += [_script(finding, finding.script) for finding in pending if finding.script]
        if waivable := [finding for finding in pending if can_be_waived(finding, self._report)]:
            parts.append(folded("If it is meant, commit a waiver", "".join(_waive_lines(waivable))))
        return "\n".join(parts)

    def _coverage(self) -> str:
        lines = []
        for device in sorted({row.device for row in self._report.coverage}):
            rows = [row for row in self._report.coverage if row.device == device]
            ran, checked = sum(row.ran for row in rows), sum(row.grad_checked for row in rows)
            lines.append(f"On {code(device)}, {ran} of {len(rows)} ops ran, {checked} with their gradient checked.\n")
        return "\n".join(lines)


def _script(finding: Finding, script: str) -> str:
    lines = [_inert(line) for line in shown_script(script)]
    return folded(
        "A script that shows a fault", f"{code(finding.rule)} in {code(finding.op or '')}\n\n{fenced('python', lines)}"
    )


def _inert(text: str) -> str:
    """A line that can neither end a fence nor pass for the comment's marker."""
    return printable(text).replace("`", "'").replace("<!--", "< !--")


def _waive_lines(findings: Sequence[Finding]) -> Iterator[str]:
    for finding in findings:
        about = ", ".join(code(name) for name in (finding.op, finding.rule, finding.subject) if name)
        yield f"- {about}: {code(waive_command(finding.fingerprint))}\n"


def _by_rule(findings: Sequence[Finding]) -> str:
    counts = Counter((f.severity if f.status == "open" else f.status, f.rule) for f in findings)
    rows = [f"| {_MARKS[kind]}&nbsp;{kind} | {code(rule)} | {count:,} |" for (kind, rule), count in counts.items()]
    return "\n".join(["| Status | Rule | Findings |", "| --- | --- | ---: |", *rows]) + "\n"
