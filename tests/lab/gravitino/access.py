"""Gravitino's authenticators and its vending of storage credentials."""

import os
from dataclasses import dataclass

from .messages import Json, Request, refusal

STORAGE = {
    "io-impl": "org.apache.iceberg.aws.s3.S3FileIO",
    "s3.endpoint": "http://127.0.0.1:9000",
    "s3.path-style-access": "true",
    "client.region": "us-east-1",
}
VENDING_CATALOG = "vend"


@dataclass(frozen=True)
class OAuth:
    valid: str
    expired: str = "expired-token"


def authenticate(request: Request, oauth: OAuth | None) -> None:
    scheme, _, token = request.headers.get("Authorization", "").partition(" ")
    if oauth is None and scheme in {"", "Basic"}:
        return
    if oauth is None or scheme != "Bearer":
        message = "The provided credentials did not support"
        raise refusal(401, "NotAuthorizedException", message, stack=False)
    if token == oauth.expired:
        message = "Authentication token is expired"
        raise refusal(419, "AuthenticationTimeoutException", message, stack=False)
    if token != oauth.valid:
        raise refusal(401, "NotAuthorizedException", "JWT parse error", stack=False)


def wants_credentials(request: Request) -> bool:
    match request.headers.get("X-Iceberg-Access-Delegation", ""):
        case "":
            return False
        case "vended-credentials":
            return True
        case "remote-signing":
            message = "Gravitino IcebergRESTServer doesn't support remote signing"
            raise refusal(406, "UnsupportedOperationException", message)
        case other:
            message = f"X-Iceberg-Access-Delegation: {other} is illegal"
            raise refusal(400, "IllegalArgumentException", message)


def credentials(catalog: str, location: str) -> Json:
    """Returns the fields that vending adds to a table's response."""
    if catalog != VENDING_CATALOG:
        message = f"No credential provider found for path {location} with scheme s3"
        raise refusal(400, "IllegalArgumentException", message)
    keys = {
        "s3.access-key-id": os.environ["AWS_ACCESS_KEY_ID"],
        "s3.secret-access-key": os.environ["AWS_SECRET_ACCESS_KEY"],
    }
    return {"config": STORAGE | keys, "storage-credentials": [{"prefix": location, "config": keys}]}
