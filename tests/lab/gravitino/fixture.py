"""Calls to the REST fixture, with its errors in Gravitino's form."""

import json
import re
from contextlib import closing
from http.client import HTTPConnection

from .messages import RefusalError, Response, error

PORT = 9001


def forward(method: str, path: str, body: bytes = b"") -> Response:
    """Returns a success, and raises anything else."""
    with closing(HTTPConnection("127.0.0.1", PORT, timeout=120)) as connection:
        connection.request(
            method, f"/iceberg/v1/{path}", body or None, {"Content-Type": "application/json"}
        )
        reply = connection.getresponse()
        text = reply.read().decode()
    if reply.status >= 400:
        raise RefusalError(translate(reply.status, text))
    # The fixture answers 200 with no content where Gravitino answers 204.
    return Response(reply.status, json.loads(text)) if text else Response(204)


def translate(status: int, text: str) -> Response:
    if not text:
        return Response(status)
    if text.startswith("{"):
        details = json.loads(text)["error"]
        return error(status, details["type"], details["message"])
    # A request that the fixture could not deserialize comes back as an HTML page.
    if found := re.search(r"Cannot convert metadata update action[^<\n]*", text):
        return error(406, "UnsupportedOperationException", found[0])
    found = re.search(r"Cannot parse[^<\n]*", text)
    return Response(400, found[0] if found else "Cannot deserialize the request")
