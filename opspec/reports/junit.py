"""JUnit XML, with a test for each finding. Only an open error fails."""

from xml.etree import ElementTree as ET

from opspec.reports.wording import printable, sentence
from opspec.spec.report import Finding, Report


def to_junit(report: Report) -> str:
    root = ET.Element("testsuites", name="opspec")
    suite = ET.SubElement(root, "testsuite", name="opspec")
    # Some readers take a report with no test for a broken one.
    judged = ET.SubElement(suite, "testcase", classname="opspec", name="the change was judged")
    if report.verdict == "error":
        ET.SubElement(judged, "error", message=printable(report.error or ""))
    suite.extend(map(_case, report.findings))
    for element in (root, suite):
        element.set("tests", str(len(suite)))
        for key, tag in (("failures", "failure"), ("errors", "error")):
            element.set(key, str(len(suite.findall(f"*/{tag}"))))
    ET.indent(root)
    return f'<?xml version="1.0" encoding="UTF-8"?>\n{ET.tostring(root, encoding="unicode")}\n'


def _case(finding: Finding) -> ET.Element:
    name = " ".join(filter(None, (finding.rule, finding.subject, f"({finding.fingerprint})")))
    case = ET.Element("testcase", classname=printable(finding.op or "opspec"), name=printable(name))
    if finding.path:
        case.attrib |= {"file": printable(finding.path), "line": str(finding.line)}
    if finding.fails:
        failure = ET.SubElement(case, "failure", type=printable(finding.rule), message=printable(finding.message))
        failure.text = sentence(finding)
    else:
        ET.SubElement(case, "system-out").text = sentence(finding)
    return case
