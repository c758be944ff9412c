"""Failures to inject between a client and the catalog."""

import re
from collections.abc import Callable
from dataclasses import dataclass, field

from .messages import Request, Response, error

COMMIT = r"^POST .*/tables/[^/]+$"
KINDS = {
    400: "IllegalArgumentException",
    401: "NotAuthorizedException",
    403: "ForbiddenException",
    404: "NotFoundException",
    409: "CommitFailedException",
    419: "AuthenticationTimeoutException",
    500: "CommitStateUnknownException",
    503: "ServiceUnavailableException",
}


@dataclass
class Fault:
    pattern: str
    """Searched for in `METHOD /path`."""
    status: int | None = None
    """Replaces the catalog's answer."""
    drop: bool = False
    """Closes the connection without an answer."""
    after: bool = False
    """Strikes once the catalog has handled the request."""
    meanwhile: Callable[[], object] | None = None
    """Runs when the fault strikes, while the client waits: another writer, say."""
    nth: int = 1
    times: int | None = 1
    """How many matching requests are struck from the nth on; None for all."""
    seen: int = field(default=0, init=False)

    def strikes(self, request: Request) -> bool:
        if not re.search(self.pattern, f"{request.method} {request.path}"):
            return False
        self.seen += 1
        return self.seen >= self.nth and (self.times is None or self.seen < self.nth + self.times)

    def apply(self, handle: Callable[[], Response]) -> Response | None:
        response = handle() if self.after else None
        if self.meanwhile:
            self.meanwhile()
        if self.drop:
            return None
        if self.status:
            return error(self.status, KINDS.get(self.status, "RESTException"), "Injected fault")
        return response or handle()
