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
    reproduce: str | None = None

    @property
    def order(self) -> tuple[str | int, ...]:
        """By op, and then by severity."""
        severity = SEVERITIES.index(self.severity)
        return self.op or "", severity, self.rule, self.path or "", self.line, self.subject or "", self.fingerprint


class Coverage(Record, frozen=True):
    """How far one op got on one device, and why no farther."""

    op: str
    device: str
    ran: bool
    grad_checked: bool
    why: str | None = None


class Shard(Record, frozen=True):
    """Which part of a run a report covers, and the devices that were asked for."""

    number: int
    of: int
    devices: tuple[str, ...] = ()


class Report(Record, frozen=True, kw_only=True):
    """The verdict on a change. `error` means that it could not be judged."""

    opspec: Literal[1]
    verdict: Literal["pass", "fail", "error"]
    base: str | None = None
    head: str | None = None
    error: str | None = None
    findings: tuple[Finding, ...]
    coverage: tuple[Coverage, ...] = ()
    shard: Shard | None = None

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
