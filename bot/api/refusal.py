"""Why a call was not carried out."""

NO_KEY = "The key is missing, wrong or revoked. Send `Authorization: Bearer KEY`; `footnote keys create` makes one."


class Refusal(Exception):
    def __init__(self, status: int, cause: str, retry_after: int | None = None, *, field: str = "") -> None:
        super().__init__(f"{cause} Try again in {retry_after} s." if retry_after else cause)
        self.status, self.field = status, field
        self.headers = {"Retry-After": str(retry_after)} if retry_after else {}
        if status == 401:
            self.headers["WWW-Authenticate"] = "Bearer"
