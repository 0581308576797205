"""The bot's fixed words, in a language that has no catalogue."""

import re

from langchain_core.messages import HumanMessage, SystemMessage
from pydantic import BaseModel

from agent.messages import languages
from agent.providers.failures import ModelFailure
from agent.runtime.context import TurnContext
from agent.runtime.state import Turn
from agent.text.language import name_of
from agent.text.plain import one_line
from agent.verification.identifiers import invented

TRANSLATE = "Translate the message into {language}. Keep its numbers and whatever is in backticks as they are."


class Translation(BaseModel):
    text: str


async def translated(text: str, state: Turn, context: TurnContext) -> str:
    """A ticket's number is still code's."""
    if state["language"] in languages() or not context.model or state["model_failure"] or context.seconds_left <= 0:
        return text
    prompt = [SystemMessage(TRANSLATE.format(language=name_of(state["language"]))), HumanMessage(text)]
    try:
        answer = await context.model.ask("rewrite", Translation, prompt, context.meter, seconds=context.seconds_left)
    except ModelFailure:
        return text
    line = one_line(answer.text)
    is_faithful = re.findall(r"\d+", line) == re.findall(r"\d+", text) and not invented(line, text)
    return line if is_faithful and 0 < len(line) < 3 * len(text) else text
