"""What Discord refuses, and how it shows what it takes."""

import json
import re

from aiohttp import web

CODE = re.compile(r"(```.*?```|``.+?``|(?<!\\)`[^`]+`)", re.DOTALL)
SUPPRESS_EMBEDS, EPHEMERAL, LOADING = 4, 64, 128


class Refusal(Exception):
    def __init__(self, status, code, message):
        super().__init__(f"{code} {message}")
        self.response = reply({"code": code, "message": message}, status)


def reply(body=None, status=200, headers=None):
    """discord.py takes JSON only without a charset, and runs requests side by side only once it knows a limit."""
    limits = {"X-Ratelimit-Limit": "50", "X-Ratelimit-Remaining": "49", "X-Ratelimit-Reset-After": "1"}
    if body is None:
        return web.Response(status=204, headers=limits)
    headers = {"Content-Type": "application/json"} | (headers or limits)
    return web.Response(body=json.dumps(body).encode(), status=status, headers=headers)


def require(condition, what):
    if not condition:
        raise Refusal(400, 50035, f"Invalid Form Body: {what}")


def check_message(body, files):
    rows = body.get("components", [])
    buttons = [button for row in rows for button in row["components"]]
    if not (body.get("content", "").strip() or files or rows):
        raise Refusal(400, 50006, "Cannot send an empty message")
    if any(len(data) > 10 * 2**20 for data in files.values()):
        raise Refusal(413, 40005, "Request entity too large")
    require(len(body.get("content", "")) <= 2000, "content must be 2000 or fewer in length")
    require(len(str(body.get("nonce", ""))) <= 25, "nonce")
    require(len(rows) <= 5 and all(1 <= len(row["components"]) <= 5 for row in rows), "five rows of five")
    require(all(1 <= len(b["label"]) <= 80 and 1 <= len(b["custom_id"]) <= 100 for b in buttons), "button")
    require(len({button["custom_id"] for button in buttons}) == len(buttons), "custom_id cannot be duplicated")


def check_modal(modal):
    require(1 <= len(modal["title"]) <= 45 and len(modal["custom_id"]) <= 100, "modal")
    require(1 <= len(modal["components"]) <= 5, "one to five fields")
    for label in modal["components"]:
        require(label["type"] == 18, "a text input in an action row is deprecated")
        require(1 <= len(label["label"]) <= 45 and not label["component"].get("label"), "label")
    for field in inputs(modal):
        require(len(field.get("value", "")) <= field.get("max_length", 4000) <= 4000, "value")


def check_command(command):
    if command.get("type", 1) == 3:
        return require(not command.get("description"), "a message command has no description")
    require(re.fullmatch(r"[-_a-z0-9]{1,32}", command["name"]), "name")
    require(1 <= len(command["description"]) <= 100, "description")
    required = [option.get("required", False) for option in command.get("options", [])]
    require(required == sorted(required, reverse=True), "required options come first")
    for option in command.get("options", []):
        check_command(option | {"type": 1})
    return None


def inputs(modal):
    return [label["component"] for label in modal["components"]]


def show(post, body, files):
    """Fills a `Posted` in from a message's body."""
    pieces = CODE.split(content := body.get("content", ""))
    prose = " ".join(pieces[::2])
    pieces[::2] = [re.sub(r"\\([^\w\s]|_)", r"\1", re.sub(r"(?m)^-# ", "", piece)) for piece in pieces[::2]]
    post.text = "".join(pieces)
    post.raw = body
    post.buttons = {button["label"]: button for row in body.get("components", []) for button in row["components"]}
    post.files = {name: data.decode() for name, data in files.items()}
    allowed = body.get("allowed_mentions", {"parse": ["users", "roles", "everyone"]}).get("parse", [])
    patterns = {"users": r"<@!?(\d+)>", "roles": r"<@&(\d+)>", "everyone": r"@(everyone|here)"}
    post.pinged |= {name for kind in allowed for name in re.findall(patterns[kind], content)}
    for kind in ("users", "roles"):
        listed = set(map(str, body.get("allowed_mentions", {}).get(kind, ())))
        post.pinged |= listed.intersection(re.findall(patterns[kind], content))
    post.previews = not body.get("flags", 0) & SUPPRESS_EMBEDS and bool(re.search(r"(?<!<)https?://", prose))
