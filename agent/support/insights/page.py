"""A report as one HTML page that loads nothing and runs nothing."""

from pathlib import Path

from jinja2 import Environment, FileSystemLoader, StrictUndefined

from agent.support.insights.report import Report, duration


def html_page(report: Report) -> str:
    templates = Environment(
        loader=FileSystemLoader(Path(__file__).parent), autoescape=True, undefined=StrictUndefined, trim_blocks=True
    )
    templates.filters["duration"] = duration
    tallest = max((slot.resolved + slot.unhelpful + slot.unanswered for slot in report.timeline), default=0)
    return templates.get_template("page.html").render(report=report, tallest=tallest)
