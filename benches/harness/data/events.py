"""A log of web events for the functions to work on: 10 million rows at scale 1."""

from pathlib import Path

from ..folders import HOME, cached
from ..sides import duckdb
from ..tables import Table, literal

ROWS = 10_000_000
FILES = 8

# The inputs are nearly all distinct, so that no engine can compute a function once for each entry of a
# Parquet dictionary.
MACROS = """
CREATE MACRO draw(id, salt, n) AS CAST(hash(hash(id) // 64 + salt) % n AS BIGINT);
CREATE MACRO word(id, salt) AS ['home', 'search', 'cart', 'item', 'offer', 'help', 'account', 'review',
  'sale', 'gift', 'brand', 'news'][1 + draw(id, salt, 12)];
CREATE MACRO seconds(id) AS 1577836800 + draw(id, 1, 157680000);
"""

COLUMNS = {
    "id": ("BIGINT", "id"),
    "user_id": ("BIGINT", "draw(id, 2, {users})"),
    "item_id": ("INT", "draw(id, 3, 1000)"),
    "seconds": ("BIGINT", "seconds(id)"),
    "event_time": ("STRING", "make_timestamp(seconds(id) * 1000000)"),
    "amount": ("DOUBLE", "draw(id, 4, 100000000) / 10007"),
    "amount_text": ("STRING", "draw(id, 5, 100000000) * 0.01"),
    "code": ("STRING", "upper(word(id, 6)) || '-' || hex(draw(id, 7, 1000000000000))"),
    "coupon": ("STRING", "if(draw(id, 8, 3) = 0, NULL, word(id, 9) || draw(id, 10, 100000000))"),
    "title": (
        "STRING",
        "repeat(' ', draw(id, 11, 4)) || word(id, 12) || if(draw(id, 13, 20) = 0, ' café ', ' no. ') "
        "|| draw(id, 14, 100000000) || repeat(' ', draw(id, 15, 4))",
    ),
    "url": (
        "STRING",
        "'https://' || word(id, 16) || '.example.com/' || word(id, 17) || '/' || draw(id, 18, 1000000) "
        "|| '?ref=' || word(id, 19) || '&page=' || draw(id, 20, 500)",
    ),
    "tags": (
        "STRING",
        "array_to_string([word(id, 30 + n) || draw(id, 40 + n, 100) "
        "for n in range(2 + draw(id, 21, 4))], ',')",
    ),
    "payload": (
        "STRING",
        "json_object('type', word(id, 22), 'count', draw(id, 23, 50), 'device', json_object('os', "
        "word(id, 24), 'id', hex(draw(id, 25, 1000000000000))), 'paid', draw(id, 26, 2) = 0)",
    ),
}


def events(scale: float) -> Table:
    rows = max(FILES, round(ROWS * scale))
    select = ", ".join(f"CAST({value} AS {kind}) AS {name}" for name, (kind, value) in COLUMNS.items())
    select = select.format(users=max(1, rows // 50))

    def generate(folder: Path) -> None:
        for part in range(FILES):
            ids = f"range({rows * part // FILES}, {rows * (part + 1) // FILES}) AS ids(id)"
            duckdb.records(
                f"{MACROS} COPY (SELECT {select} FROM {ids}) TO {literal(folder / f'part-{part}.parquet')} "
                "(FORMAT parquet, COMPRESSION snappy)"
            )

    folder = cached(HOME / f"data/events-{scale:g}", generate, MACROS + select)
    return Table("events", {name: kind for name, (kind, _) in COLUMNS.items()}, folder)
