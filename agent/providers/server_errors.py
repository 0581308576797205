"""What an OpenAI-compatible server said went wrong, however it wrapped that, and which kind of failure it is."""

import json
import re
from collections.abc import Iterator
from typing import TYPE_CHECKING, Any

from agent.core.retry import retry_after
from agent.providers.failures import FailureReason
from agent.text.plain import one_line, storable
from agent.text.secrets import mask

if TYPE_CHECKING:
    import httpx2

SAID_CHARS = 1000
TELLING = ("error", "errors", "message", "detail", "details", "msg", "loc", "metadata", "raw", "param", "code", "type")
"""The fields that explain. Others may repeat the request, and so name everything in it."""

_KEY = re.compile(r"api.?key", re.IGNORECASE)
_NO_CREDIT = re.compile(
    r"insufficient.(quota|credit|balance|funds)|credit.balance|spend(ing)?.limit|\bquota_|\bbilling_", re.IGNORECASE
)
"""Not "quota" in a sentence: Gemini says that of its limit for each minute."""
_TOO_FAST = re.compile(r"rate.?limit|too many requests", re.IGNORECASE)
_FILTERED = re.compile(r"content.{0,12}(filter|policy)|moderation|guardrail", re.IGNORECASE)
_CAP_SPENT = re.compile(r"max[\w ]{1,12}tokens[\w ]{1,30}reached", re.IGNORECASE)
_IMAGES = re.compile(r"(?<![a-z])(image|vision|multi.?modal)", re.IGNORECASE)
_TOO_LONG = re.compile(
    r"context.?(length|size|window|limit)|too many (input )?tokens"
    r"|\b(prompt|input|messages?)\b([^.]{0,40}too long|\W(token|length)[^.]{0,40}exceed)",
    re.IGNORECASE,
)


class ServerError(Exception):
    def __init__(self, status: int, said: str, after: float | None = None, *, is_cut_off: bool = False) -> None:
        super().__init__(one_line(mask(storable(f"{status} {said}")), 300))
        self.status, self.said, self.after, self.is_cut_off = status, said, after, is_cut_off

    @property
    def is_about_key(self) -> bool:
        return self.status == 401 or (self.status in (400, 403) and bool(_KEY.search(self.said)))

    @property
    def is_about_images(self) -> bool:
        return self.reason in (FailureReason.REJECTED, FailureReason.UNREACHABLE) and bool(_IMAGES.search(self.said))

    @property
    def reason(self) -> FailureReason:
        if self.status == 402 or _NO_CREDIT.search(self.said):
            return FailureReason.QUOTA
        if self.is_about_key:
            return FailureReason.REJECTED
        if self.status == 413 or (self.status != 429 and _TOO_LONG.search(self.said)):
            return FailureReason.OVERFLOW
        if self.status == 429 or _TOO_FAST.search(self.said):
            return FailureReason.RATE_LIMIT
        if _FILTERED.search(self.said):
            return FailureReason.REFUSAL
        return FailureReason.UNREACHABLE if self.status >= 500 or self.status == 408 else FailureReason.REJECTED

    @property
    def may_pass(self) -> bool:
        return self.reason in (FailureReason.RATE_LIMIT, FailureReason.UNREACHABLE)

    @property
    def is_bad_request(self) -> bool:
        """The server found fault with this request, and may take another."""
        return self.status in (400, 422) and self.reason is FailureReason.REJECTED and not self.is_about_key

    @property
    def may_hide_refusal(self) -> bool:
        """A gateway finds no provider for a schema, or a server fails to compile it."""
        return (self.status, self.reason) in ((404, FailureReason.REJECTED), (500, FailureReason.UNREACHABLE))


def raise_for_error(response: "httpx2.Response") -> None:
    """A response hook. A gateway that has sent its headers already reports an error with status 200."""
    if response.is_redirect:
        return
    status = response.status_code
    try:
        body = json.loads(response.read())
    except (ValueError, RecursionError):
        if response.is_success:
            raise ServerError(404, "The reply is not JSON.") from None
        body = "" if "html" in response.headers.get("Content-Type", "") else response.text
    if response.is_success and not (body := _error_in(body)):
        return
    said = " ".join(dict.fromkeys(_explanations(body)))[:SAID_CHARS]
    if response.is_success:
        code = str(body.get("code") or body.get("status")) if isinstance(body, dict) else ""
        status = int(code) if re.fullmatch("[45][0-9][0-9]", code) else _likely_status(said)
    is_cut_off = status == 400 and bool(_CAP_SPENT.search(response.text))
    raise ServerError(status, said, retry_after(response.headers), is_cut_off=is_cut_off)


def _error_in(body: Any) -> Any:
    match body:
        case {"error": error} if error:
            return error
        case {"object": "error"}:
            return body
        case {"finish_reason": str(ending)} if _FILTERED.search(ending):
            return ending
        case {"choices": [first, *_]} | [first, *_]:
            return _error_in(first)
    return None


def _likely_status(said: str) -> int:
    return 400 if re.search("invalid|support", said, re.IGNORECASE) else 500


def _explanations(value: Any) -> Iterator[str]:
    if isinstance(value, dict):
        value = [value.get(field) for field in TELLING]
    if isinstance(value, list):
        for item in value:
            yield from _explanations(item)
    elif isinstance(value, str) and value != "error":
        yield value
