"""A report as a page, as Markdown for a pull request, as JUnit for a build, and as a CSV of its images."""

import re
from collections import Counter
from collections.abc import Callable
from typing import TYPE_CHECKING
from xml.etree.ElementTree import Element, SubElement, tostring

from glassnet.core.progress import printable
from glassnet.render.page import percent, report_page
from glassnet.render.text import as_csv

if TYPE_CHECKING:
    from glassnet.auditing.report import Finding, Report

DECISIONS = {
    "fail": "Do not ship it yet",
    "unproven": "Not proven: look further before you ship it",
    "pass": "Nothing here stands against shipping it",
}
OF_DATA = {
    "fail": "Mend the data first",
    "unproven": "Not proven",
    "pass": "Nothing here stands against training on it",
}
UNTESTED = {  # by an absent check: what is not known, and how to find out
    "accuracy": "Any model. Give MODEL before DATA.",
    "shift.images": "Images from where the model will run. Give some as --new.",
    "shift.accuracy": "Accuracy on the new images. Label some with glassnet label, and give them as --labels.",
}


def in_words(report: "Report") -> str:
    if report.decision == "pass" and (failed := report.settings.get("failed_on")):
        return f"The build fails: no verdict on {', '.join(failed)}"
    if report.decision == "pass" and not any(finding.status == "ok" for finding in report.findings):
        return "Nothing was shown either way"
    if report.decision == "pass" and (left_out := report.settings.get("left_out")):
        return f"The checks that ran pass; {len(left_out)} were left out"
    return (DECISIONS if report.model else OF_DATA)[report.decision]


def tally(report: "Report") -> str:
    counts = Counter(finding.badge for finding in report.findings)
    names = {"problem": "problem" + "s" * (counts["problem"] != 1), "ok": "passed"}
    return ", ".join(f"{count} {names.get(badge, badge)}" for badge, count in counts.items())


def flattered(report: "Report") -> str:
    """A sentence, if a good score stands beside a shortcut."""
    found = {finding.check: finding for finding in report.findings}
    cheats = any(f.badge == "problem" and name.startswith("shortcut.") for name, f in found.items())
    if not (cheats and (score := found.get("accuracy")) and score.status != "problem" and score.value is not None):
        return ""
    proven = any(f.badge == "problem" and "gap" in f.details for f in found.values())
    return (
        f"Its {score.measure if score.measure[1].isupper() else score.measure.lower()} of {percent(score.value)} "
        f"{'is' if proven else 'may be'} earned, at least in part, by a shortcut: do not expect it elsewhere."
    )


def untested(report: "Report") -> list[str]:
    """What this audit says nothing about, each with the way to test it."""
    absent = [advice for name, advice in UNTESTED.items() if name in report.settings.get("absent", ())][:1]
    left_out = list(
        dict.fromkeys(
            re.sub(r"^(corruption|explanation).*", r"\1", name) for name in report.settings.get("left_out", ())
        )
    )
    skipped: dict[str, list[str]] = {}
    for finding in report.findings:
        if finding.status == "skipped":
            skipped.setdefault(finding.summary, []).append(finding.title)
    return [
        *absent,
        *[f"What --only left out: {', '.join(left_out)}."] * bool(left_out),
        *(f"{', '.join(titles)}. {reason}" for reason, titles in skipped.items()),
        *["Cues of other kinds. Test an edit of your own with --cue."] * ("preprocess" in report.model),
    ]


def record(report: "Report") -> dict[str, str]:
    """What it takes to run the same audit again. An older report has less."""
    settings, model = report.settings, report.model
    facts = {
        "Date": settings.get("date"),
        "Version": settings.get("version"),
        "Command": settings.get("command"),
        "From pyproject.toml": settings.get("configured") or None,
        "Seed": settings.get("seed"),
        "Preprocessing": model.get("preprocess_options"),
        "Weights, SHA-256": model.get("sha256"),
        "Data, SHA-256": report.data.get("sha256"),
    }
    return {name: str(value) for name, value in facts.items() if value is not None}


def page(report: "Report") -> str:
    told = {"words": in_words(report), "tally": tally(report), "flattered": flattered(report)}
    return report_page(report, **told, untested=untested(report), record=record(report))


def markdown(report: "Report") -> str:
    lines = [
        f"## glassnet audit: {report.decision}",
        f"**{in_words(report)}.** {_plain(report.verdict)} {tally(report)}.",
    ]
    lines += [_plain(flattered(report))] * bool(flattered(report))
    for f in (f for f in report.findings if f.badge in ("problem", "inconclusive")):
        lines += [
            f"### {_plain(f.title)}: {f.badge}",
            _plain(f.summary),
            *[f"**What to do.** {_plain(f.advice)}"] * bool(f.advice),
        ]
    rows = [f"| {_plain(f.check)} | {f.badge} | {_plain(_figure(f))} |" for f in report.findings]
    lines += [
        "<details><summary>All checks</summary>",
        "\n".join(["| Check | Status | Figure |", "|---|---|---|", *rows]),
    ]
    lines += ["\n".join(f"- {name}: {_plain(value)}" for name, value in record(report).items()), "</details>"]
    if missing := untested(report):
        lines += ["Not tested:", "\n".join(f"- {_plain(line)}" for line in missing)]
    return "\n\n".join(lines) + "\n"


def _plain(text: str) -> str:
    """Users' text makes no markup, link or mention. The word joiner cannot be seen."""
    text = re.sub(r"([\\`*_\[\]|~#$!])", r"\\\1", " ".join(printable(text).split()))
    text = text.replace("&", "&amp;").replace("<", "&lt;").replace(">", "&gt;")
    return re.sub(r"(@|:(?=//)|www(?=\.))", "\\1\u2060", text)


def _figure(f: "Finding") -> str:
    if f.value is None or f.interval is None:
        return ""
    return f"{f.measure}: {percent(f.value)} ({percent(f.interval[0])} to {percent(f.interval[1])})"


def junit(report: "Report") -> str:
    """Problems fail, as does what --fail-on failed. No verdict is skipped; what is allowed or advisory passes."""
    suite, outcomes = (
        Element("testsuite", name="glassnet audit"),
        {"problem": "failure", "inconclusive": "skipped", "skipped": "skipped"},
    )
    properties = SubElement(suite, "properties")
    for name, value in {"Decision": report.decision, **record(report)}.items():
        SubElement(properties, "property", name=name, value=printable(value))
    for f in report.findings:
        case = SubElement(suite, "testcase", classname=f"glassnet.{f.chapter}", name=f.check)
        if outcome := "failure" if f.check in report.settings.get("failed_on", ()) else outcomes.get(f.badge):
            SubElement(case, outcome, message=printable(f"{f.badge}: {f.summary}")).text = printable(f.advice)
        SubElement(case, "system-out").text = printable(f"{f.summary} {_figure(f)}")
    counts = {
        key: str(len(suite.findall(f"testcase/{tag}")))
        for key, tag in (("failures", "failure"), ("skipped", "skipped"))
    }
    suite.attrib |= {"tests": str(len(report.findings)), "errors": "0", **counts}
    (suites := Element("testsuites")).append(suite)
    return f'<?xml version="1.0" encoding="utf-8"?>\n{tostring(suites, encoding="unicode")}\n'


def images(report: "Report") -> str:
    keys = "label", "answer", "note"
    rows = (
        [each["path"], f.check, f.badge, *(each.get(key, "") for key in keys)]
        for f in report.findings
        for each in f.examples
    )
    return as_csv([["path", "check", "status", *keys], *rows])


FORMATS: dict[str, Callable[["Report"], str]] = {".html": page, ".md": markdown, ".xml": junit, ".csv": images}
