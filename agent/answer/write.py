"""From the model's decision to the blocks of a reply, with nothing in them that was not checked."""

from dataclasses import dataclass

from agent.answer.prompt import Decision
from agent.answer.verify import own_quote, verify
from agent.citations.claim_filter import ClaimFilter, unclaimed
from agent.citations.evidence import PromptEvidence
from agent.citations.lines import lines_of
from agent.core.evidence import Claim
from agent.messages import say
from agent.runtime.context import TurnContext
from agent.runtime.memory import history
from agent.runtime.state import Turn
from agent.text.terms import words
from agent.tools.code_filter import is_about_another_code
from agent.verification.check import without_marks

MAX_CLAIMS = 30
MAX_CLAIM_CHARS = 8000


@dataclass(frozen=True)
class Written:
    blocks: list[Claim | str]
    """Empty when nothing of the answer can be posted."""
    doubtful: bool
    step: str


async def written(
    state: Turn, context: TurnContext, decision: Decision, evidence: PromptEvidence, *, closest: bool = False
) -> Written:
    """With `closest`, the claims only accompany a hand-over, and those that fail are not worth mending."""
    language = state["language"]
    says_nothing = [[], *(words(page.title) for page in evidence.pages.values())]
    drafts = [draft for draft in decision.claims if words(without_marks(draft.text)) not in says_nothing]
    if len(drafts) > MAX_CLAIMS or any(len(draft.text + draft.translation) > MAX_CLAIM_CHARS for draft in drafts):
        return Written([], True, "Dropped the written answer: it was too long to check")
    claim_filter = ClaimFilter(evidence, context.services.checker, language, _asked(state))
    if closest:
        passed = [each.claim for each in await claim_filter.check(drafts) if each.verdict.supported]
        return Written(list(passed), False, "")

    verified = await verify(context, claim_filter, drafts, seconds=context.seconds_left)
    claims = [claim for claim in verified.claims if claim]
    cited = "\n".join(f"{quote.passage.section}\n{quote.passage.text}" for claim in claims for quote in claim.quotes)
    if not claims or is_about_another_code(state["question"], cited):
        return Written([], True, verified.step)
    blocks: list[Claim | str] = list(claims)
    if decision.coverage == "conflict":
        blocks = [say("answer.conflict", language), *(block for claim in claims for block in _with_quote(claim))]
    if verified.doubtful and not verified.kept:
        blocks.insert(0, say("answer.unsure", language))
    if decision.coverage == "partial" or (verified.doubtful and verified.kept):
        open_part = remark(decision.message, state, context) if decision.coverage == "partial" else ""
        blocks.append(open_part or say("answer.partial", language))
    if verified.cross_language:
        blocks.append(say("answer.translated", language))
    return Written(blocks, decision.coverage != "full" or verified.doubtful or verified.cross_language, verified.step)


def remark(
    text: str, state: Turn, context: TurnContext, evidence: PromptEvidence | None = None, *, known: str = ""
) -> str:
    """Nothing checks it as a claim, so its figures and names are the asker's own, unless `evidence` is given."""
    return unclaimed(text, "\n".join([_asked(state), context.instructions, evidence.text if evidence else known]))


def _asked(state: Turn) -> str:
    said = [entry.text for entry in history(state["messages"])[-6:] if entry.role == "user"]
    return "\n".join([*said, state["question"]])[-4000:]


def _with_quote(claim: Claim) -> list[Claim]:
    """Where sources disagree, the reader gets their own words."""
    lines = [
        line
        for quote in claim.quotes
        for line in lines_of([quote.passage])
        if line.span.text in quote.words and not claim.text.startswith(">")
    ]
    quoted = own_quote(lines)
    if quoted is None:
        return [claim]
    return [quoted] if words(quoted.text) == words(claim.text) else [claim, quoted]
