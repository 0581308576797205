"""A documentation site whose pages a test can change."""

from aiohttp import web

from tests.standins.server import StandIn


class Site(StandIn):
    """`pages` maps a path to HTML, a status, `("redirect", target)`, `(media type, body)`, or a list of these."""

    def __init__(self, pages=None):
        super().__init__()
        self.pages = pages or {}
        self.requested = []
        self.headers = {}
        self.app.router.add_get("/{path:.*}", self._serve)

    async def _serve(self, request):
        self.requested.append(request.path_qs)
        self.headers = request.headers
        page = self.pages.get(request.path, 404)
        match page.pop(0) if isinstance(page, list) else page:
            case int(status):
                return web.Response(status=status, headers={"Retry-After": "0"} if status == 429 else {})
            case ("redirect", target):
                return web.Response(status=302, headers={"Location": target})
            case (media_type, body):
                return web.Response(body=body, headers={"Content-Type": media_type})
            case html:
                return web.Response(text=html, content_type="text/html")
