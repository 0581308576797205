"""Scripts with which the model stand-in plays a researcher and a novelist, and a few pages for the web."""

import re

from tests.standins.model import faithful

TOPIC = "How long can a closed payroll period be reopened?"
QUERIES = ["reopening a closed period", "closing a month", "payroll correction deadline"]

LAW = "https://law.example/corrections"
BLOG = "https://blog.example/reopening"
PADDING = "This page is kept by volunteers and was first published long ago. " * 9


def publish(tavily):
    """What matters on each page lies beyond its snippet."""
    tavily.add_page(
        LAW,
        "Payroll correction deadline",
        f"{PADDING}\n\nEmployers must report a payroll correction to the tax office within 45 days.",
    )
    tavily.add_page(
        BLOG, "Reopening a closed month", f"{PADDING}\n\nA closed payroll period can be reopened for 90 days."
    )


def claim(call, words, text=None):
    handle = call.handle(words)
    return {"sources": [handle], "text": text or call.evidence[handle]}


def judges(relevant=True):
    def judge(call):
        verdict = relevant(call) if callable(relevant) else relevant
        with_numbers = [handle for handle, line in call.evidence.items() if re.search(r"\d days", line)]
        return {"summary": "It is about payroll.", "relevant": verdict, "key_lines": with_numbers or ["S1"]}

    return judge


def section(heading, *claims, columns=()):
    return {"heading": heading, "columns": list(columns), "claims": list(claims)}


def report(*sections, unknown=()):
    return {"sections": list(sections), "open_questions": list(unknown), "language": "en"}


def reports(call):
    """Answers as `faithful` does, and lists every other line that gives a number of days."""
    answer = faithful(call)["claims"]
    lines = {handle: line for handle, line in call.evidence.items() if " days" in line}
    findings = [{"sources": [handle], "text": line} for handle, line in lines.items()]
    return report(section("", *answer), section("Findings", *(each for each in findings if each not in answer)))


def follow_up(*queries):
    return {"enough": not queries, "queries": list(queries)}


def play_researcher(model):
    model.script("Plan", {"role": "operations specialist", "question": TOPIC})
    model.script("Queries", {"queries": QUERIES})
    model.script("SourceSummary", judges())
    model.script("Reflection", follow_up())
    model.script("Report", reports)


NURSE = "a nurse in Busan who likes the latest games"
PROFILE = {
    "age": 34,
    "sex": "female",
    "location": "Busan",
    "job": "nurse",
    "interest": "new video games",
    "hobby": "hiking",
    "info": "Works night shifts",
}
ANSWERED = "Where do employees find their payslips?"
GAP = "Is our hospital's rota integrated?"


def reads(**fields):
    return {"look_up": []} | fields


def profile(*given, **traits):
    return PROFILE | traits | {"given": list(given)}


def approves(call):
    return {"fits": [True] * call.schema["properties"]["fits"]["minItems"]}


def play_novelist(model):
    model.script("Description", reads())
    model.script("Character", {"name": "Minji", "story": "Minji works nights on a ward.", "facts": ["S1"]})
    model.script("Profile", profile("job", "location", "interest"))
    model.script("CustomerQueries", {"queries": [ANSWERED, GAP]})
    model.script("Check", approves)
