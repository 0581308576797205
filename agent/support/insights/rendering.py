"""A report as Markdown, for the terminal and the weekly digest, and as HTML."""

from pathlib import Path

from jinja2 import Environment, FileSystemLoader, StrictUndefined
from markupsafe import Markup

from agent.citations.numbering import linked
from agent.messages import say
from agent.support.insights.report import Insights, duration
from agent.text.plain import escape, one_line

_TEMPLATES = Environment(
    loader=FileSystemLoader(Path(__file__).parent), autoescape=True, undefined=StrictUndefined, trim_blocks=True
)
_TEMPLATES.filters["duration"] = duration


def summary(report: Insights, language: str, *, listed: int, examples: int) -> str:
    def words(key: str, **values: object) -> str:
        return say(f"insights.{key}", language, **values)

    title = words("title", since=f"{report.since:%Y-%m-%d}", until=f"{report.until:%Y-%m-%d}")
    if not report.questions:
        return f"{title}\n\n{words('no_questions')}"
    figures = [
        words("questions", questions=report.questions, share=f"{report.share_resolved:.0%}", resolved=report.confirmed),
        words("tickets", opened=report.escalations, open=report.open_tickets),
        words("ratings", helpful=report.helpful, not_helpful=report.not_helpful),
        words(
            "times", answer=duration(report.median_seconds_to_answer), claim=duration(report.median_seconds_to_claim)
        ),
        words("tokens", tokens=f"{report.tokens:,}"),
    ]
    gaps = [
        "\n  ".join([f"{gap.count}× {escape(gap.examples[0])}", *map(escape, gap.examples[1:examples])])
        for gap in [gap for gap in report.gaps if not gap.answered][:listed]
    ]
    gaps += [words("private_gaps", count=report.private_gaps)] if report.private_gaps else []
    cited = [f"{page.answers}× {linked(one_line(page.title, 90), page.url)}" for page in report.most_cited[:listed]]
    worst = [
        words(
            "rated_page",
            page=linked(one_line(page.title, 90), page.url),
            helpful=page.helpful,
            not_helpful=page.not_helpful,
        )
        for page in report.worst_rated[:listed]
    ]
    sections = ((title, figures), (words("gaps"), gaps), (words("most_cited"), cited), (words("worst_rated"), worst))
    return "\n\n".join(f"{heading}\n\n" + "\n".join(f"- {row}" for row in rows) for heading, rows in sections if rows)


def html_page(report: Insights) -> str:
    """One page that loads nothing and runs nothing."""
    return _TEMPLATES.get_template("page.html").render(report=report, figures=html_figures(report))


def html_figures(report: Insights, *, write_at: str = "", gaps_note: str = "") -> Markup:
    """The part that the console shows too. `write_at` is the address of a form for a gap's answer."""
    tallest = max((slot.resolved + slot.unhelpful + slot.unanswered for slot in report.timeline), default=0)
    template = _TEMPLATES.get_template("figures.html")
    return Markup(template.render(report=report, tallest=tallest, write_at=write_at, gaps_note=gaps_note))
