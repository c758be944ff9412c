"""HTTP requests and responses as plain data."""

import json
from dataclasses import dataclass, field
from email.message import Message
from typing import Any
from urllib.parse import parse_qsl, urlsplit

type Json = dict[str, Any]


@dataclass(frozen=True)
class Request:
    method: str
    target: str
    headers: Message
    body: bytes

    @property
    def path(self) -> str:
        return urlsplit(self.target).path

    @property
    def query(self) -> dict[str, str]:
        return dict(parse_qsl(urlsplit(self.target).query, keep_blank_values=True))


@dataclass
class Response:
    status: int
    body: Json | str | None = None
    headers: dict[str, str] = field(default_factory=dict)

    def encode(self) -> tuple[str, bytes]:
        """Returns the content type and the content."""
        if isinstance(self.body, str):
            return "text/plain", self.body.encode()
        return "application/json", b"" if self.body is None else json.dumps(self.body).encode()


class RefusalError(Exception):
    """Ends the handling of a request with this response."""

    def __init__(self, response: Response) -> None:
        self.response = response


def error(status: int, kind: str, message: str, *, stack: bool = True) -> Response:
    details: Json = {"message": message, "type": kind, "code": status}
    if stack:
        frames = [f"\tat org.apache.gravitino.Frame.call(Frame.java:{n})" for n in range(60)]
        details["stack"] = [f"{kind}: {message}", *frames]
    return Response(status, {"error": details})


def refusal(status: int, kind: str, message: str, *, stack: bool = True) -> RefusalError:
    return RefusalError(error(status, kind, message, stack=stack))
