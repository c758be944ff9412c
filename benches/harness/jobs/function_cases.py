"""The functions to time, each in HiveQL and in DuckDB's SQL."""

from dataclasses import dataclass

# What is made of a function's results, `r`. Each needs every value, and none follows from statistics.
TEXT = "max(r), sum(length(r))"
NUMBER = "sum(r), count(r)"
DATE = "sum(day(r)), max(r)"


@dataclass(frozen=True)
class Case:
    hive: str
    duckdb: str


def query(summary: str, value: str, rest: str = "") -> str:
    return f"SELECT {summary}\nFROM (SELECT {value} AS r FROM events{rest and ' '}{rest}) results;\n"


def case(summary: str, hive: str, duckdb: str | None = None) -> Case:
    return Case(query(summary, hive), query(summary, duckdb or hive))


WINDOW = "OVER (PARTITION BY user_id ORDER BY seconds, id)"
AS_DATE = "CAST(event_time AS DATE)"

CASES = {
    "substr": case(TEXT, "substr(url, 9, 20)"),
    "concat": case(TEXT, "concat(code, '/', title)"),
    "concat_ws": case(TEXT, "concat_ws('_', code, coupon, event_time)"),
    "lower": case(TEXT, "lower(code)"),
    "trim": case(TEXT, "trim(title)"),
    "lpad": case(TEXT, "lpad(amount_text, 12, '0')"),
    "instr": case(NUMBER, "instr(url, '&page=')"),
    "regexp_replace": case(
        TEXT, "regexp_replace(url, '[0-9]+', '#')", "regexp_replace(url, '[0-9]+', '#', 'g')"
    ),
    "regexp_extract": case(TEXT, "regexp_extract(url, 'ref=([a-z]+)', 1)"),
    "get_json_object": case(
        TEXT, "get_json_object(payload, '$.device.id')", "json_extract_string(payload, '$.device.id')"
    ),
    "split": Case(
        query("sum(size(r)), max(r[1])", "split(tags, ',')"),
        query("sum(len(r)), max(r[2])", "string_split(tags, ',')"),
    ),
    "explode": Case(
        query(TEXT, "tag", "LATERAL VIEW explode(split(tags, ',')) exploded AS tag"),
        query(TEXT, "unnest(string_split(tags, ','))"),
    ),
    "cast": case(NUMBER, "CAST(amount_text AS DECIMAL(12, 2))"),
    "coalesce": case(TEXT, "coalesce(coupon, code)"),
    "if": case(TEXT, "if(amount > 5000, code, title)"),
    "round": case(NUMBER, "round(amount, 2)"),
    "unix_timestamp": case(
        NUMBER, "unix_timestamp(event_time)", "epoch_us(CAST(event_time AS TIMESTAMP)) // 1000000"
    ),
    "from_unixtime": case(
        TEXT, "from_unixtime(seconds)", "CAST(make_timestamp(seconds * 1000000) AS VARCHAR)"
    ),
    "to_date": case(DATE, "to_date(event_time)", AS_DATE),
    "date_add": case(DATE, "date_add(event_time, item_id)", f"{AS_DATE} + item_id"),
    "datediff": case(NUMBER, "datediff(event_time, '2020-01-01')", f"{AS_DATE} - DATE '2020-01-01'"),
    "date_format": case(
        TEXT,
        "date_format(event_time, 'yyyyMMddHH')",
        "strftime(CAST(event_time AS TIMESTAMP), '%Y%m%d%H')",
    ),
    "collect_set": Case(
        query(
            "sum(size(r)), sum(if(array_contains(r, 7), 1, 0))", "collect_set(item_id)", "GROUP BY user_id"
        ),
        query(
            "sum(len(r)), count_if(list_contains(r, 7))", "list_distinct(list(item_id))", "GROUP BY user_id"
        ),
    ),
    "row_number": case("sum(r * item_id)", f"item_id, row_number() {WINDOW}"),
    "lag": case("sum(r * item_id), count(r)", f"item_id, lag(item_id) {WINDOW}"),
}
