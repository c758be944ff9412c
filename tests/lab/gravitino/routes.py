"""The endpoints that Gravitino serves, and which of them a request names."""

import re
from dataclasses import dataclass

from .messages import Request, refusal

NAMESPACE = "namespaces/{namespace}"
TABLES = f"{NAMESPACE}/tables"
TABLE = f"{TABLES}/{{table}}"
CREDENTIALS = f"{TABLE}/credentials"
REGISTER = f"{NAMESPACE}/register"
VIEWS = f"{NAMESPACE}/views"

METHODS = {
    "namespaces": ["GET", "POST"],
    NAMESPACE: ["GET", "HEAD", "DELETE"],
    f"{NAMESPACE}/properties": ["POST"],
    TABLES: ["GET", "POST"],
    TABLE: ["GET", "HEAD", "POST", "DELETE"],
    f"{TABLE}/metrics": ["POST"],
    f"{TABLE}/plan": ["POST"],
    CREDENTIALS: ["GET"],
    REGISTER: ["POST"],
    "tables/rename": ["POST"],
    VIEWS: ["GET", "POST"],
    f"{VIEWS}/{{view}}": ["GET", "HEAD", "POST", "DELETE"],
    "views/rename": ["POST"],
}
ENDPOINTS = [f"{method} /v1/{{prefix}}/{path}" for path in METHODS for method in METHODS[path]]


@dataclass(frozen=True)
class Route:
    template: str
    catalog: str
    path: str
    """What follows the prefix, as the fixture must see it."""


def route(request: Request) -> Route:
    for template, methods in METHODS.items():
        pattern = re.sub(r"\{\w+\}", "[^/]+", template)
        if found := re.fullmatch(f"/iceberg/v1/(?:([^/]+)/)?({pattern})", request.path):
            if request.method not in methods:
                raise refusal(500, "NotAllowedException", "HTTP 405 Method Not Allowed")
            # The fixture would split a namespace at %2E; to Gravitino that is only a dot.
            return Route(template, found[1] or "", re.sub("%2[Ee]", ".", found[2]))
    raise refusal(404, "NotFoundException", "HTTP 404 Not Found")
