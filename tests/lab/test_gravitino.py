"""The proxy answers as Gravitino does. These tests need no engine."""

import json
from contextlib import closing
from http.client import HTTPConnection, RemoteDisconnected
from urllib.parse import quote

import pytest

from gravitino.access import OAuth
from gravitino.faults import COMMIT, Fault
from harness.lake import LAKE, unique

VEND = {"X-Iceberg-Access-Delegation": "vended-credentials"}
SCHEMA = {"type": "struct", "fields": [{"id": 1, "name": "id", "required": False, "type": "long"}]}
BAD_SCHEMA = {"type": "struct", "fields": [SCHEMA["fields"][0] | {"type": "nope"}]}


@pytest.fixture
def call(proxy):
    def send(request, body=None, headers=None):
        method, path = request.split()
        content = json.dumps(body) if isinstance(body, dict) else body
        headers = {"Content-Type": "application/json"} | (headers or {})
        with closing(HTTPConnection("127.0.0.1", proxy.server_port)) as connection:
            connection.request(method, f"/iceberg/v1/{path}", content, headers)
            reply = connection.getresponse()
            text = reply.read().decode()
        is_json = text and reply.getheader("Content-Type") == "application/json"
        return reply.status, json.loads(text) if is_json else text

    return send


@pytest.fixture
def space(call):
    """The path of a new namespace that holds the empty table `t`."""
    name = unique("lab")
    call("POST namespaces", {"namespace": [name]})
    call(f"POST namespaces/{name}/tables", {"name": "t", "schema": SCHEMA})
    return f"namespaces/{name}"


@pytest.mark.parametrize(
    ("line", "body", "headers", "status", "kind"),
    [
        ("GET config?warehouse=nope", None, {}, 404, "NoSuchCatalog"),
        ("GET nope/namespaces", None, {}, 404, "NoSuchCatalog"),
        ("GET {}/tables/nope", None, {}, 404, "NoSuchTable"),
        ("GET {}%1Ft/tables/snapshots", None, {}, 404, "NoSuchTable"),
        ("GET {}%1Ft", None, {}, 404, "NoSuchNamespace"),
        ("DELETE {}", None, {}, 409, "NamespaceNotEmpty"),
        ("GET {}/tables?pageSize=0", None, {}, 400, "IllegalArgument"),
        ("POST transactions/commit", {}, {}, 404, "NotFound"),
        ("POST oauth/tokens", {}, {}, 404, "NotFound"),
        ("PUT namespaces", None, {}, 500, "NotAllowed"),
        ("POST {}/tables", "", {}, 500, "NullPointer"),
        ("POST {}/tables", {}, {"Content-Type": "text/plain"}, 500, "NotSupported"),
        ("POST {}/tables", {"name": "t", "schema": SCHEMA}, {}, 409, "AlreadyExists"),
        ("POST {}/tables/t", {"updates": [{"action": "nope"}]}, {}, 406, "UnsupportedOperation"),
        ("GET {}/tables/t", None, VEND, 400, "IllegalArgument"),
        ("GET {}/tables/t/credentials", None, {}, 400, "IllegalArgument"),
        ("GET config", None, {"Authorization": "Bearer None"}, 401, "NotAuthorized"),
    ],
)
def test_errors(call, space, line, body, headers, status, kind):
    found, content = call(line.format(space), body, headers)
    assert (found, content["error"]["type"]) == (status, f"{kind}Exception")


@pytest.mark.parametrize("body", ['{"name":', {"name": "x", "schema": BAD_SCHEMA}])
def test_a_malformed_request_gets_plain_text(call, space, body):
    status, content = call(f"POST {space}/tables", body)
    assert (status, type(content)) == (400, str)


def test_successes_without_content(call, space):
    lines = [
        f"HEAD {space}",
        f"HEAD {space}/tables/t",
        f"DELETE {space}/tables/t",
        f"DELETE {space}",
    ]
    assert [call(line) for line in lines] == [(204, "")] * 4
    assert call(f"HEAD {space}") == (404, "")


def test_the_prefix_is_a_default(call):
    assert "prefix" not in call("GET config")[1]["defaults"]
    content = call("GET config?warehouse=second")[1]
    assert (content["defaults"]["prefix"], content["overrides"]) == ("second", {})


def test_an_encoded_dot_separates_nothing(call, space):
    name = space.removeprefix("namespaces/")
    call("POST namespaces", {"namespace": [name, "sub"]})
    assert call(f"GET {space}%1Fsub")[1]["namespace"] == [name, "sub"]
    assert call(f"GET {space}%2Esub")[1]["namespace"] == [f"{name}.sub"]


def test_paging(call, space):
    call(f"POST {space}/tables", {"name": "a b", "schema": SCHEMA})
    token = call(f"GET {space}/tables?pageSize=1")[1]["next-page-token"]
    assert token.endswith(".a b")
    last = call(f"GET {space}/tables?pageSize=1&pageToken={quote(token)}")[1]
    assert ([each["name"] for each in last["identifiers"]], last["next-page-token"]) == (
        ["t"],
        None,
    )


def test_vending(call, space):
    plain = call(f"GET vend/{space}/tables/t")[1]
    assert set(plain) == {"metadata", "metadata-location"}
    assert plain["metadata"]["current-snapshot-id"] == -1
    vended = call(f"GET vend/{space}/tables/t", headers=VEND)[1]
    assert vended["storage-credentials"][0]["prefix"] == plain["metadata"]["location"]
    assert call(f"POST {space}/tables", {"name": "u", "schema": SCHEMA}, VEND)[0] == 400
    assert call(f"HEAD {space}/tables/u")[0] == 204


def test_leaving_out_a_snapshot_leaves_out_the_location(call, table):
    line = f"GET namespaces/{table.lake.namespace}/tables/{table.name}?snapshots=refs"
    assert "metadata-location" in call(line)[1]
    table.append([{"id": 3}])
    assert "metadata-location" not in call(line)[1]


def test_oauth(call, proxy):
    proxy.oauth = OAuth(valid="new", expired="old")
    tokens = ["", "Bearer other", "bearer new", "Bearer old", "Bearer new"]
    statuses = [call("GET config", headers={"Authorization": each})[0] for each in tokens]
    assert statuses == [401, 401, 401, 419, 200]


def test_faults(call, proxy, space):
    proxy.inject(Fault("^GET .*/config", 503, nth=2, times=2))
    assert [call("GET config")[0] for _ in range(4)] == [200, 503, 503, 200]

    proxy.inject(Fault(COMMIT, 500))
    proxy.inject(Fault(COMMIT, drop=True, after=True, nth=2))
    line = f"POST {space}/tables/t"
    first, second = (
        {"requirements": [], "updates": [{"action": "set-properties", "updates": {key: "set"}}]}
        for key in ("first", "second")
    )
    assert call(line, first)[0] == 500
    with pytest.raises(RemoteDisconnected):
        call(line, second)
    properties = call(f"GET {space}/tables/t")[1]["metadata"]["properties"]
    assert properties.keys() & {"first", "second"} == {"second"}


def test_spark_works_through_it(spark, proxy, rest):
    table = rest.table()
    session = spark.fork({f"{LAKE}.uri": proxy.uri, f"{LAKE}.warehouse": "second"})
    session.run(f"CREATE TABLE {table} USING iceberg AS SELECT 1 AS id")
    assert session.query(f"SELECT operation FROM {table}.snapshots") == [("append",)]
    assert table.ids() == [1]
    assert proxy.requests
