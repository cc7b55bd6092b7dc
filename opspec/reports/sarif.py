"""SARIF 2.1.0, for code scanning."""

from importlib.metadata import version
from typing import Any
from urllib.parse import quote

from opspec.reports.wording import printable, sentence
from opspec.spec.documents import to_json
from opspec.spec.report import Finding, Report

_SCHEMA = "https://docs.oasis-open.org/sarif/sarif/v2.1.0/errata01/os/schemas/sarif-schema-2.1.0.json"


def to_sarif(report: Report) -> str:
    rules = {finding.rule: _rule(finding) for finding in report.findings}
    run: dict[str, Any] = {
        "tool": {"driver": {"name": "opspec", "version": version("opspec"), "rules": list(rules.values())}},
        "invocations": [{"executionSuccessful": report.verdict != "error"}],
    }
    if report.verdict == "error":  # An empty list of results would say that all is well, and close every alert.
        message = _message(printable(report.error or ""))
        run["invocations"][0]["toolExecutionNotifications"] = [{"level": "error", "message": message}]
    else:
        run["results"] = [_result(finding) for finding in report.findings]
    return to_json({"$schema": _SCHEMA, "version": "2.1.0", "runs": [run]})


def _rule(finding: Finding) -> dict[str, Any]:
    return {
        "id": finding.rule,
        "shortDescription": {"text": finding.rule.replace("-", " ").capitalize()},
        "fullDescription": {"text": finding.why},
        "help": {"text": finding.fix},
    }


def _result(finding: Finding) -> dict[str, Any]:
    place = {
        "artifactLocation": {"uri": quote(finding.path or "opspec.yaml")},  # Code scanning needs a file for each.
        "region": {"startLine": 1 if finding.in_base else max(finding.line, 1)},
    }
    accepted = {"kind": "external", "status": "accepted"}
    if finding.waiver:
        accepted["justification"] = finding.waiver.reason
    return {
        "ruleId": finding.rule,
        "level": finding.severity if finding.status == "open" else "note",  # GitHub does not read suppressions.
        "message": _message(sentence(finding)),
        "locations": [{"physicalLocation": place}],
        "partialFingerprints": {"opspec/v1": finding.fingerprint},
        "suppressions": [] if finding.status == "open" else [accepted],
    }


def _message(text: str) -> dict[str, str]:
    """Even plain text can hold a link, as `[text](target)`."""
    return {"text": text.replace("](", "] (")}
