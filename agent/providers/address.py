"""The address of an OpenAI-compatible server, in whichever form its console shows it."""

import re
from dataclasses import dataclass
from urllib.parse import parse_qsl, urlsplit

from pydantic import SecretStr


@dataclass(frozen=True, slots=True)
class Address:
    base: str
    route: str | None
    """The one that was pasted with it. The SDK adds its own."""
    query: dict[str, str]

    @classmethod
    def of(cls, url: str) -> "Address":
        parts = urlsplit(url)
        path = parts.path.rstrip("/")
        route = re.search("/(chat/completions|responses|embeddings)$", path)
        base = parts._replace(path=path[: route.start()] if route else path, query="", fragment="").geturl()
        return cls(base, route[1] if route else None, dict(parse_qsl(parts.query)))

    def headers(self, key: SecretStr | None) -> dict[str, str]:
        """Azure's dated API takes the key in a header of its own."""
        return {"api-key": key.get_secret_value()} if key and "api-version" in self.query else {}
