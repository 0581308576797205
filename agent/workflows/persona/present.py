"""A simulated customer, or a panel of them, as a reply."""

from collections.abc import Mapping
from typing import Any

from langgraph.runtime import Runtime

from agent.citations.lines import quotes_of
from agent.citations.numbering import cite, source_lines
from agent.core.evidence import Claim
from agent.core.reply import Reply
from agent.messages import say
from agent.runtime.context import TurnContext
from agent.runtime.model_calls import shown
from agent.text.markdown import unmarked
from agent.workflows.persona.state import TRAITS, Customer, Persona, QuestionResult
from agent.workflows.persona.write_character import fact_evidence
from agent.workflows.running import needs_a_file


async def present(state: Persona, runtime: Runtime[TurnContext]) -> Persona:
    language, customers = state["language"], state["customers"]
    results = {result["question"]: result for result in state["results"]}
    answered = sum(result["answered"] for result in results.values())
    tested = sum(not result.get("untested") for result in results.values())
    tally = [say("persona.tally", language, answered=answered, count=tested)] if tested else []
    blocks: list[Claim | str] = []
    for number, customer in enumerate(customers, 1):
        title = say("persona.one" if len(customers) == 1 else "persona.numbered", language, number=number)
        blocks += [f"## {title}", *_customer(state, customer, results)]
    facts = [
        Claim(f"- {shown(unmarked(quote.words), 400)}", (quote,))
        for quote in quotes_of(fact_evidence(state).named(state["used"]))
    ]
    heading = [f"## {say('persona.facts', language)}"] if facts else []
    text, citations = cite([*blocks, *tally, *heading, *facts])

    panel = [_as_json(customer, results) for customer in customers]
    reply = Reply(
        kind="persona",
        level=2 if any(customer["misfits"] for customer in customers) else 1,
        text=text,
        citations=citations,
        language=language,
        note=say("persona.no_documents", language) if results and not state["subjects"] else None,
        persona=panel[0] | {"mode": state["mode"], "panel": panel},
    )
    if len(customers) > 1 and needs_a_file(text, runtime.context):
        roll = [f"{number}. {_in_a_line(customer)}" for number, customer in enumerate(customers, 1)]
        summary, _ = cite([*roll, *tally, say("persona.attached", language)])
        reply = reply.model_copy(update={"text": summary, "full_text": f"{text}\n\n{source_lines(reply)}".strip()})
    return Persona(reply=reply.model_dump(mode="json"))


def _customer(state: Persona, customer: Customer, results: Mapping[str, QuestionResult]) -> list[str]:
    language = state["language"]
    lines = [shown(customer["character"], 900)]
    for name in TRAITS:
        value = str(customer["traits"][name])
        value = say(f"persona.{value}", language) if name == "sex" else shown(value)
        mark = "" if name in customer["given"] else f" _({say('persona.invented', language)})_"
        lines.append(f"- **{say(f'persona.{name}', language)}:** {value}{mark}")
    lines.append(f"**{say('persona.asks' if state['mode'] == 'support' else 'persona.searches', language)}**")
    for number, query in enumerate(customer["queries"], 1):
        remarks = [_outcome(results[query], language)] if query in results else []
        remarks += [say("persona.misfit", language)] if query in customer["misfits"] else []
        lines.append(" — ".join([f"{number}. {shown(query, 300)}", *remarks]))
    return lines


def _outcome(result: QuestionResult, language: str) -> str:
    if (cause := result.get("untested")) == "unclear":
        return say("persona.unclear", language)
    if cause:
        return say("persona.untested", language, why=say(f"answer.model_{cause}", language))
    titles = ", ".join(shown(title, 80) for title in result["titles"][:2])
    return say("persona.answered" if result["answered"] else "persona.gap", language, titles=titles)


def _in_a_line(customer: Customer) -> str:
    return shown(", ".join(str(customer["traits"][name]) for name in ("job", "age", "location")))


def _as_json(customer: Customer, results: Mapping[str, QuestionResult]) -> dict[str, Any]:
    tried = [results[query] for query in customer["queries"] if query in results]
    return {
        **customer["traits"],
        "queries": customer["queries"],
        "character": customer["character"],
        "invented": [name for name in TRAITS if name not in customer["given"]],
        "misfits": customer["misfits"],
        "answered": {result["question"]: result["documents"] for result in tried if result["answered"]},
        "gaps": [result["question"] for result in tried if not (result["answered"] or result.get("untested"))],
        "untested": [result["question"] for result in tried if result.get("untested")],
    }
