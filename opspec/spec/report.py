"""What the gate concludes."""

from collections.abc import Iterable
from typing import Literal

from opspec.spec.model import Record

Severity = Literal["error", "warning", "note"]
SEVERITIES: tuple[Severity, ...] = ("error", "warning", "note")


class Finding(Record, frozen=True, kw_only=True):
    """One thing that a change introduces."""

    rule: str
    severity: Severity
    op: str | None = None
    aliases: tuple[str, ...] = ()
    dialects: tuple[str, ...] = ()
    subject: str | None = None
    message: str
    why: str
    fix: str
    path: str | None = None
    line: int = 0
    in_base: bool = False
    fingerprint: str
    status: Literal["open", "waived", "approved"]


class Report(Record, frozen=True, kw_only=True):
    """The verdict on a change. `error` means that it could not be judged."""

    opspec: Literal[1]
    verdict: Literal["pass", "fail", "error"]
    base: str | None = None
    head: str | None = None
    error: str | None = None
    findings: tuple[Finding, ...]

    @classmethod
    def of(cls, findings: Iterable[Finding], base: str | None, head: str | None) -> "Report":
        found = tuple(findings)
        fails = any(f.severity == "error" and f.status == "open" for f in found)
        return cls(opspec=1, verdict="fail" if fails else "pass", base=base, head=head, findings=found)

    @classmethod
    def of_error(cls, message: str) -> "Report":
        return cls(opspec=1, verdict="error", error=message, findings=())

    @property
    def exit_status(self) -> int:
        return {"pass": 0, "fail": 1, "error": 2}[self.verdict]
