"""What a customer would ask: writing the queries, checking them against the customer, replacing the misfits."""

from collections.abc import Sequence
from typing import Literal

from langgraph.runtime import Runtime
from langgraph.types import Command
from pydantic import BaseModel, create_model

from agent.knowledge.store import some_headings
from agent.runtime.context import TurnContext
from agent.runtime.model_calls import ask, between, distinct, listed
from agent.settings.workflows import Mode, PersonaExample
from agent.text.language import detect, name_of
from agent.text.plain import one_line
from agent.text.terms import terms
from agent.workflows.persona.state import Customer, Persona, described

KINDS: dict[Mode, str] = {
    "support": "questions that this customer would ask the product's support team, in their own words",
    "shop": "searches that this customer would type into an online shop, a few words each",
}
WRITE = """Write {count} different {kind}. Write in {language}.

{examples}"""
CHECK = """These are meant to be {kind}. For each one in order, give true if it suits the customer's age, work and \
interests, and false if they would never write it or it is about something else."""
EXAMPLES: dict[Mode, tuple[PersonaExample, ...]] = {
    "support": (
        PersonaExample(
            customer="A bakery owner of 58, new to computers, using a till app",
            queries=("The till stopped printing receipts. What do I do?", "Can my daughter have her own login?"),
        ),
        PersonaExample(
            customer="A developer of 27 at a start-up, using a maps service",
            queries=("What is the rate limit for geocoding?", "How do I rotate a key without downtime?"),
        ),
    ),
    "shop": (
        PersonaExample(
            customer="A teacher of 41 in Oslo who cycles to work",
            queries=("studded winter bike tyres", "waterproof laptop pannier", "red marking pens bulk"),
        ),
        PersonaExample(
            customer="A student of 20 in Lyon who bakes in a small flat",
            queries=("compact stand mixer cheap", "sourdough proofing basket", "desk lamp with usb port"),
        ),
    ),
}
"""`persona_examples` replaces them."""

NEAR_SUBJECTS, OTHER_SUBJECTS = 4, 6


class CustomerQueries(BaseModel):
    queries: list[str]


class QueryVerdicts(BaseModel):
    fits: list[bool]


async def write_queries(state: Persona, runtime: Runtime[TurnContext]) -> Persona:
    context = runtime.context
    subjects = await _subjects(state, context) if state["mode"] == "support" else []
    count = context.services.settings.persona_queries
    queries = await _written(state | Persona(subjects=subjects), context, count)
    customer = state["customer"] | {"queries": queries}
    return Persona(customer=customer, subjects=subjects)


async def check(
    state: Persona, runtime: Runtime[TurnContext]
) -> Command[Literal["revise", "write_character", "try_out"]]:
    context, customer = runtime.context, state["customer"].copy()
    queries = customer["misfits"] or customer["queries"]  # after a revision, only the replacements
    verdicts = await ask(
        context,
        "persona",
        create_model("Check", __base__=QueryVerdicts, fits=(list[bool], between(len(queries), len(queries)))),
        CHECK.format(kind=KINDS[state["mode"]]),
        _portrait(customer, state["mode"]),
        listed("The product's documents cover subjects such as", state["subjects"]),
        "\n".join(f"{number}. {query}" for number, query in enumerate(queries, 1)),
        max_tokens=40 + 8 * len(queries),
        usable=lambda verdicts: len(verdicts.fits) >= len(queries),
    )
    taken = [query for example in _examples(state, context) for query in example.queries]
    taken += [query for other in state["customers"] for query in other["queries"]]
    customer["misfits"] = [
        query
        for query, fits in zip(queries, verdicts.fits, strict=False)
        if not fits
        or not distinct([query], besides=taken)
        or _rewords(query, taken)
        or _stayed_in_english(query, state["language"])
    ]
    step = f"Checked {len(queries)} queries against the customer: {len(customer['misfits'])} did not fit"
    update = Persona(customer=customer, steps=[step])
    if customer["misfits"] and state["revisions"] < context.services.settings.persona_revisions:
        return Command(goto="revise", update=update)
    customers = [*state["customers"], customer]
    update |= Persona(customers=customers)
    return Command(goto="write_character" if len(customers) < state["count"] else "try_out", update=update)


async def revise(state: Persona, runtime: Runtime[TurnContext]) -> Persona:
    """Only the misfits are replaced. One that the model has no better idea for stays, to be checked again."""
    context, customer = runtime.context, state["customer"].copy()
    written = await _written(state, context, len(customer["misfits"]))
    kept = [query for query in customer["queries"] if query not in customer["misfits"]]
    new = [query for query in written if not _rewords(query, kept)]
    better = dict(zip(customer["misfits"], distinct(new, besides=customer["queries"]), strict=False))
    customer["queries"] = [better.get(query, query) for query in customer["queries"]]
    customer["misfits"] = [better.get(query, query) for query in customer["misfits"]]
    steps = [f"Replaced {len(better)} of the queries"]
    return Persona(customer=customer, revisions=state["revisions"] + 1, steps=steps)


async def _written(state: Persona, context: TurnContext, count: int) -> list[str]:
    customer = state["customer"]
    # A small model copies whatever queries it is shown, so a revision sees neither examples nor misfits.
    shown = () if customer["misfits"] else _examples(state, context)
    examples = "\n\n".join(listed(f"Example, for style only. {each.customer}", each.queries) for each in shown)
    turn = count * (state["revisions"] + 1) if customer["misfits"] else 0
    subjects = [*state["subjects"][turn:], *state["subjects"][:turn]]
    written = await ask(
        context,
        "persona",
        create_model("CustomerQueries", __base__=CustomerQueries, queries=(list[str], between(count, count))),
        WRITE.format(count=count, kind=KINDS[state["mode"]], language=name_of(state["language"]), examples=examples),
        _portrait(customer, state["mode"]),
        f"Described as: {state['description']}" if state["mode"] == "support" and not state["change"] else "",
        "Earlier ones did not suit this customer, so keep closer to what they do." if customer["misfits"] else "",
        listed("Asked already", (query for query in customer["queries"] if query not in customer["misfits"])),
        listed("Every question is about using the product, whose documents cover subjects such as", subjects),
        max_tokens=60 + 70 * count,
        usable=lambda written: distinct(written.queries),
    )
    return distinct(written.queries)[:count]


def _examples(state: Persona, context: TurnContext) -> Sequence[PersonaExample]:
    return context.services.settings.persona_examples.get(state["mode"], EXAMPLES[state["mode"]])


def _portrait(customer: Customer, mode: Mode) -> str:
    """Shown an invented hobby, a small model asks the support team about that."""
    if mode == "shop":
        return f"Customer: {customer['character']}\n{described(customer['traits'])}"
    telling = {"age", "location", "job", *customer["given"]}
    return f"Customer: {described({name: value for name, value in customer['traits'].items() if name in telling})}"


def _rewords(query: str, others: Sequence[str]) -> bool:
    """It says all that one of them says, with words added."""
    said = set(terms(query))
    return any(len(other) > 2 and other <= said for other in (set(terms(text)) for text in others))


def _stayed_in_english(query: str, language: str) -> bool:
    return language != "en" and detect(query, default=language) == "en"


async def _subjects(state: Persona, context: TurnContext) -> list[str]:
    """Headings only: a customer who had read the answers would never find a gap."""
    collections, traits = context.request.collections, state["customer"]["traits"]
    wanted = f"{state['description']} {traits['job']}"
    near = (await context.services.retriever.search(wanted, collections=collections)).passages
    enough = OTHER_SUBJECTS * (len(state["customers"]) + 1)  # each customer of a panel gets the next ones
    others = (await context.services.db.read(some_headings, collections, enough))[-OTHER_SUBJECTS:]
    closest = list(dict.fromkeys((p.title, p.section) for p in near if p.origin == "docs"))[:NEAR_SUBJECTS]
    return list(dict.fromkeys(_subject(title, section) for title, section in (*closest, *others)))


def _subject(title: str, section: str) -> str:
    last = section.rpartition(" › ")[2]
    return one_line(f"{title}: {last}" if last and last != title else title, 110)
