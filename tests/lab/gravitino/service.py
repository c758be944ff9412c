"""What Gravitino 1.3.0 was seen to answer, wherever the fixture answers otherwise."""

import hashlib
import json
from urllib.parse import quote

from . import routes
from .access import STORAGE, VENDING_CATALOG, OAuth, authenticate, credentials, wants_credentials
from .fixture import forward
from .messages import Json, RefusalError, Request, Response, refusal

# Every name leads to the fixture's one catalog, so that a direct client sees the same tables.
CATALOGS = {"", "second", VENDING_CATALOG}


def answer(request: Request, oauth: OAuth | None) -> Response:
    try:
        if request.path == "/iceberg/health/ready":
            return Response(200, {"code": 0, "status": "UP"})
        authenticate(request, oauth)
        if request.path == "/iceberg/v1/config":
            return config(request.query.get("warehouse", ""))
        return dispatch(request, routes.route(request))
    except RefusalError as refused:
        return refused.response


def config(catalog: str) -> Response:
    check_catalog(catalog)
    defaults = STORAGE | ({"prefix": catalog} if catalog else {})
    return Response(200, {"defaults": defaults, "overrides": {}, "endpoints": routes.ENDPOINTS})


def dispatch(request: Request, route: routes.Route) -> Response:
    check_catalog(route.catalog)
    if request.method == "POST":
        check_body(request)
    match request.method, route.template:
        case "GET", "namespaces" | routes.TABLES | routes.VIEWS:
            return page(request, route)
        case "GET", routes.CREDENTIALS:
            loaded = fetch("GET", route.path.removesuffix("/credentials"))
            vended = credentials(route.catalog, loaded["metadata"]["location"])
            return Response(200, {"storage-credentials": vended["storage-credentials"]})
        case "POST", routes.REGISTER if json.loads(request.body).get("overwrite"):
            message = "Registering tables with overwrite is not supported"
            raise refusal(406, "UnsupportedOperationException", message)
        case ("GET", routes.TABLE) | ("POST", routes.TABLES | routes.REGISTER):
            return table(request, route, vend=wants_credentials(request))
        case "POST", routes.TABLE:
            return table(request, route, vend=False)
        case "DELETE", routes.TABLE if request.query.get("purgeRequested", "").lower() == "true":
            return forward("DELETE", f"{route.path}?purgeRequested=true")
        case _:
            return forward(request.method, route.path, request.body)


def fetch(method: str, path: str, body: bytes = b"") -> Json:
    content = forward(method, path, body).body
    assert isinstance(content, dict)
    return content


def check_catalog(name: str) -> None:
    if name not in CATALOGS:
        message = f"Couldn't find Iceberg configuration for catalog {name}"
        raise refusal(404, "NoSuchCatalogException", message)


def check_body(request: Request) -> None:
    if request.headers.get_content_type() != "application/json":
        raise refusal(500, "NotSupportedException", "HTTP 415 Unsupported Media Type")
    if not request.body:
        raise refusal(500, "NullPointerException", "Cannot invoke a method: the request is null")
    try:
        json.loads(request.body)
    except ValueError as problem:
        raise RefusalError(Response(400, str(problem))) from problem


def page(request: Request, route: routes.Route) -> Response:
    """The token is the page's last name, which a client has to encode."""
    query = request.query
    parent = f"?parent={quote(query['parent'], safe='')}" if "parent" in query else ""
    key = "namespaces" if route.template == "namespaces" else "identifiers"
    items = {
        ".".join(item if key == "namespaces" else [*item["namespace"], item["name"]]): item
        for item in fetch("GET", route.path + parent)[key]
    }
    names = sorted(name for name in items if name > query.get("pageToken", ""))
    size = int(query.get("pageSize", len(names) + 1))
    if size <= 0:
        raise refusal(400, "IllegalArgumentException", f"pageSize must be positive, got: {size}")
    token = names[size - 1] if size < len(names) else None
    return Response(200, {key: [items[name] for name in names[:size]], "next-page-token": token})


def table(request: Request, route: routes.Route, *, vend: bool) -> Response:
    content = fetch(request.method, route.path, request.body)
    content.pop("config", None)
    metadata = content["metadata"]
    if metadata.get("current-snapshot-id") is None and metadata["format-version"] < 3:
        metadata["current-snapshot-id"] = -1

    snapshots = request.query.get("snapshots", "all")
    headers = {}
    if location := content.get("metadata-location"):
        headers["ETag"] = f'"{hashlib.sha256((location + snapshots).encode()).hexdigest()}"'
        if request.method == "GET" and request.headers.get("If-None-Match") == headers["ETag"]:
            return Response(304, None, headers)
    # Vending comes last, so a create that it fails has made the table all the same.
    if vend:
        content |= credentials(route.catalog, metadata["location"])
    if snapshots == "refs":
        keep_referenced_snapshots(content)
    return Response(200, content, headers)


def keep_referenced_snapshots(content: Json) -> None:
    metadata = content["metadata"]
    referenced = {ref["snapshot-id"] for ref in metadata["refs"].values()}
    kept = [each for each in metadata["snapshots"] if each["snapshot-id"] in referenced]
    if kept != metadata["snapshots"]:
        metadata["snapshots"] = kept
        content.pop("metadata-location")
        content.pop("storage-credentials", None)
