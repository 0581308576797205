"""An OpenAI-compatible embedding server that, like Ollama, refuses token ids."""

import base64
import re
import zlib

import numpy as np
from aiohttp import web

from tests.standins.server import StandIn

SYNONYMS = {"automobile": "car", "voiture": "car"}
SIZES = {"tiny-embed": 96, "other-embed": 64}


class EmbeddingServer(StandIn):
    """Its vectors count words, so texts are near when they share words or synonyms."""

    def __init__(self):
        super().__init__()
        self.texts = []
        self.keys = set()
        self.refuse = None
        self.rule = lambda _: None
        """From a request's body to a `model.Error`, or to None."""
        self.app.router.add_post("/v1/embeddings", self._embed)
        self.app.router.add_post("/openai/deployments/{name}/embeddings", self._embed)

    def settings(self, model="tiny-embed"):
        return {"embedding_url": f"{self.origin}/v1", "embedding_model": model}

    async def _embed(self, request):
        body = await request.json()
        self.keys.add(request.headers.get("Authorization", "").removeprefix("Bearer "))
        texts = [body["input"]] if isinstance(body["input"], str) else body["input"]
        if "name" in request.match_info and not ("api-version" in request.query and "api-key" in request.headers):
            return _error(404, "Resource not found")
        if error := self.rule(body):
            return error.response()
        if self.refuse:
            return _error(self.refuse, "refused")
        if body["model"] not in SIZES:
            return _error(404, "model not found")
        if not all(isinstance(text, str) and text for text in texts):
            return _error(400, "invalid input type")
        self.texts += texts
        data = [
            {"object": "embedding", "index": index, "embedding": _encoded(_vector(text, SIZES[body["model"]]), body)}
            for index, text in enumerate(texts)
        ]
        usage = {"prompt_tokens": len(texts), "total_tokens": len(texts)}
        return web.json_response({"object": "list", "model": body["model"], "data": data, "usage": usage})


def _vector(text, size):
    vector = np.zeros(size, np.float32)
    for word in re.findall(r"\w{3,}", text.lower()):
        vector[zlib.crc32(SYNONYMS.get(word, word).encode()) % size] += 1
    return vector


def _encoded(vector, body):
    return base64.b64encode(vector.tobytes()).decode() if body.get("encoding_format") == "base64" else vector.tolist()


def _error(status, message):
    return web.json_response({"error": {"message": message, "type": "invalid_request_error"}}, status=status)
