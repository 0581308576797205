"""What Slack refuses in a message or a modal, and what it makes of one that it takes."""

import json
import re

from markdown_it import MarkdownIt

_TOKEN = re.compile(r"<(?:@(\w+)|!subteam\^(\w+)|!(here|channel|everyone))(?:\|[^>]*)?>")
_BARE = re.compile(r"(?<![\w/])@(here|channel|everyone)\b")
_CODE = re.compile(r"```.*?```|`[^`\n]+`", re.DOTALL)
_MARKDOWN = MarkdownIt()


class Refusal(Exception):
    def __init__(self, code, why="", **details):
        super().__init__(f"{code} {why}".strip())
        self.body = {"ok": False, "error": code, **details}


def require(condition, code, why=""):
    if not condition:
        raise Refusal(code, why)


def check_message(message, *, editing=False):
    text, blocks = message.get("text") or "", message.get("blocks") or []
    require(not (message.get("markdown_text") and (text or blocks)), "markdown_text_conflict")
    require(text or blocks or message.get("markdown_text"), "no_text")
    require(not editing or len(text.encode()) <= 4000, "msg_too_long")
    require(len(message.get("markdown_text") or "") <= 12_000, "msg_too_long")
    require(len(blocks) <= 50, "invalid_blocks", "more than 50 blocks")
    _check_blocks(blocks, {"markdown", "section", "header", "context", "actions", "divider"})
    markdown = sum(len(block["text"]) for block in blocks if block["type"] == "markdown")
    require(markdown <= 12_000, "invalid_blocks", "more than 12,000 characters of markdown")
    require(len(json.dumps(blocks, ensure_ascii=False)) <= 13_200, "msg_blocks_too_long")


def has_markdown(message):
    return any(block["type"] == "markdown" for block in message.get("blocks") or ())


def check_view(view):
    try:
        require(view.get("type") == "modal" and len(view.get("private_metadata", "")) <= 3000, "invalid_blocks")
        _check_text(view["title"], 24, "plain_text")
        _check_text(view["submit"], 24, "plain_text")
        _check_blocks(view["blocks"], {"input", "section", "context"})
    except (Refusal, KeyError) as error:
        raise Refusal("invalid_arguments", str(error)) from None


def _check_blocks(blocks, kinds):
    _check_ids([block["block_id"] for block in blocks if "block_id" in block])
    for block in blocks:
        require(block.get("type") in kinds, "invalid_blocks", f"a {block.get('type')} block")
        elements = block.get("elements", [])
        match block["type"]:
            case "markdown":
                require(block.get("text"), "invalid_blocks", "an empty markdown block")
            case "section":
                _check_text(block["text"], 3000)
            case "header":
                _check_text(block["text"], 150, "plain_text")
            case "context":
                require(0 < len(elements) <= 10, "invalid_blocks", "a context's size")
                for element in elements:
                    _check_text(element, 3000)
            case "actions":
                require(0 < len(elements) <= 25, "invalid_blocks", "the number of buttons")
                _check_ids([button["action_id"] for button in elements])
                for button in elements:
                    _check_text(button["text"], 75, "plain_text")
                    require(0 < len(button.get("value", "-")) <= 2000, "invalid_blocks", "a button's value")
                    require(button.get("style", "primary") in ("primary", "danger"), "invalid_blocks", "a style")
            case "input":
                _check_text(block["label"], 2000, "plain_text")
                field = block["element"]
                limit = field.get("max_length", 3000)
                require(len(field.get("initial_value", "")) <= limit <= 3000, "invalid_blocks", "a field's length")


def _check_text(text, limit, kind=None):
    require(text["type"] in ([kind] if kind else ["plain_text", "mrkdwn"]), "invalid_blocks", "a text's type")
    require(0 < len(text["text"]) <= limit, "invalid_blocks", f"{len(text['text'])} characters where {limit} fit")


def _check_ids(ids):
    require(len(set(ids)) == len(ids) and all(0 < len(each) <= 255 for each in ids), "invalid_blocks", "an id")


def _texts(message):
    """Each text that is shown, with its dialect and whether bare mentions are live in it."""
    if message.get("markdown_text"):
        yield message["markdown_text"], "markdown", True
    elif not message.get("blocks"):
        yield message.get("text", "")[:40_000], "mrkdwn", bool(message.get("link_names"))
    for block in message.get("blocks") or ():
        if block["type"] == "markdown":
            yield block["text"], "markdown", True
        elif block["type"] in ("section", "header", "context"):
            for text in block.get("elements") or [block["text"]]:
                yield text["text"], text["type"], not text.get("verbatim")


def shown_text(message):
    """Markdown keeps its marks and loses its escapes. A link in mrkdwn is given as Markdown's."""
    shown = []
    for text, dialect, _ in _texts(message):
        if dialect == "markdown":
            text = re.sub(rf"({_CODE.pattern})|\\([^\w\s]|_)", lambda hit: hit[1] or hit[2], text, flags=re.DOTALL)
        elif dialect == "mrkdwn":
            text = re.sub(r"<(\w+:[^|>]+)\|([^>]*)>", r"[\2](\1)", text)
            text = text.replace("&lt;", "<").replace("&gt;", ">").replace("&amp;", "&")
        shown.append(text.replace("\u200b", ""))
    return "\n".join(shown)


def pinged(message):
    """Assumes the worst of markdown blocks: that tokens ping even when escaped or in code."""
    live, bare = [message.get("text", "")], []
    for text, dialect, automatic in _texts(message):
        if dialect == "plain_text":
            continue
        live.append(text)
        if dialect == "markdown":
            inlines = [child for token in _MARKDOWN.parse(text) for child in token.children or ()]
            bare += [child.content for child in inlines if child.type == "text"]
            live += bare
        elif automatic:
            bare.append(_CODE.sub("", text))
    return {"".join(groups) for groups in _TOKEN.findall("\n".join(live))} | set(_BARE.findall("\n".join(bare)))


def buttons(message):
    return {
        button["text"]["text"]: {**button, "block_id": block.get("block_id", "generated")}
        for block in message.get("blocks") or ()
        if block["type"] == "actions"
        for button in block["elements"]
    }


def previews(message):
    is_off = message.get("unfurl_links") is False and message.get("unfurl_media") is False
    return not is_off and "http" in shown_text(message)
