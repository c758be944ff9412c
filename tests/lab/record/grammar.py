"""Random, well-typed SQL over edge values. The same seed gives the same text."""

from collections.abc import Callable, Mapping, Sequence
from random import Random
from string import Formatter

type Choices = Mapping[str, Sequence[str]]

# Expressions read columns rather than literals: Hive derives a folded constant's type anew from
# its value, which would hide the rules for types.
COLUMNS: Mapping[str, Mapping[str, str]] = {
    "int": {"i1": "INT", "i2": "INT", "tiny": "TINYINT"},
    "bigint": {"l1": "BIGINT", "l2": "BIGINT"},
    "double": {"d1": "DOUBLE", "d2": "DOUBLE"},
    "decimal": {"m1": "DECIMAL(9,3)", "m2": "DECIMAL(22,4)"},
    "string": {"s1": "STRING", "s2": "STRING"},
    "boolean": {"b1": "BOOLEAN", "b2": "BOOLEAN"},
    "date": {"dt1": "DATE", "dt2": "DATE"},
    "timestamp": {"ts1": "TIMESTAMP", "ts2": "TIMESTAMP"},
}

_DAYS = ["1970-01-01", "1969-12-31", "2020-02-29", "2021-01-31", "2021-01-03", "1999-12-31"]
_TIMES = ["00:00:00", "12:30:00", "00:00:00", "01:02:03.000004", "18:00:00.5", "23:59:59.999"]

VALUES: Choices = {
    "INT": ["0", "1", "-1", "7", "-13", "2147483647", "-2147483647"],
    "TINYINT": ["0", "1", "-2", "7", "12", "127", "-127"],
    "BIGINT": ["0L", "7L", "-5L", "4294967296L", "9007199254740993L", "9223372036854775807L"],
    "DOUBLE": ["0D", "0.1D", "-1.5D", "2.5D", "1e7", "1e-4", "1e308"],
    "DECIMAL(9,3)": ["0", "0.5", "-2.5", "7", "99.995", "0.001", "-123456.789"],
    "DECIMAL(22,4)": ["0", "1", "-0.0005", "1.25", "3", "999999999999999999.9999"],
    "STRING": ["''", "'Ab a'", "'12'", "'-7.9'", "'1e2'", "'żółw'", "'a,b,,c'"],
    "BOOLEAN": ["true", "false"] * 3,
    "DATE": [f"DATE '{day}'" for day in _DAYS],
    "TIMESTAMP": [f"TIMESTAMP '{day} {time}'" for day, time in zip(_DAYS, _TIMES, strict=True)],
}

EDGE_ROWS = 7
SMALL = ["-2", "-1", "0", "1", "2", "3", "5"]


def _forms(text: str) -> list[str]:
    return [form.strip() for form in text.split(";")]


# In a form, {int} is any expression of that type, and {small} a literal near zero.
FORMS: Choices = {
    "int": _forms("""
        ({int} + {int}); ({int} - {int}); ({int} * {int}); ({int} % {int}); (-({int}));
        ({int} & {int}); ({int} ^ {int}); CAST({bigint} AS INT); CAST({double} AS INT);
        CAST({decimal} AS INT); CAST({string} AS INT); CAST({boolean} AS INT);
        CAST({int} AS TINYINT); CAST({bigint} AS SMALLINT); length({string});
        instr({string}, {string}); pmod({int}, 7); year({date}); month({timestamp});
        weekofyear({date}); hour({timestamp}); datediff({date}, {date});
        size(split({string}, ',')); shiftleft({int}, {small})"""),
    "bigint": _forms("""
        ({bigint} + {int}); ({bigint} - {bigint}); ({bigint} * {bigint}); ({bigint} % {int});
        ({bigint} DIV 7); ({bigint} | {int}); CAST({double} AS BIGINT); CAST({string} AS BIGINT);
        CAST({timestamp} AS BIGINT); floor({double}); ceil({double}); abs({bigint});
        unix_timestamp({timestamp})"""),
    "double": _forms("""
        ({double} + {int}); ({double} - {decimal}); ({double} * {double}); ({double} / {double});
        ({int} / {int}); ({bigint} / {int}); ({double} % {int}); ({string} + {int});
        CAST({string} AS DOUBLE); CAST({decimal} AS DOUBLE); CAST({bigint} AS DOUBLE);
        abs({double}); sqrt({double}); round({double}, {small}); sign({double})"""),
    "decimal": _forms("""
        ({decimal} + {decimal}); ({decimal} - {int}); ({decimal} * {decimal});
        ({decimal} * {bigint}); ({decimal} / {decimal}); ({decimal} / {int});
        ({decimal} % {decimal}); CAST({int} AS DECIMAL(12,2)); CAST({double} AS DECIMAL(10,3));
        CAST({string} AS DECIMAL(6,1)); CAST({decimal} AS DECIMAL(5,1));
        round({decimal}, {small}); floor({decimal}); abs({decimal})"""),
    "string": _forms("""
        concat({string}, {string}); concat_ws('-', {string}, {string}); upper({string});
        substr({string}, {small}); substr({string}, {small}, {small}); reverse({string});
        lpad({string}, 5, '*'); repeat({string}, {small}); replace({string}, 'a', {string});
        regexp_replace({string}, '[0-9]+', '#'); split({string}, ',')[0]; hex({bigint});
        CAST({int} AS STRING); CAST({double} AS STRING); CAST({decimal} AS STRING);
        CAST({boolean} AS STRING); CAST({date} AS STRING); CAST({timestamp} AS STRING);
        date_format({timestamp}, 'yyyy/MM/dd HH')"""),
    "boolean": _forms("""
        ({int} < {bigint}); ({int} = {decimal}); ({double} >= {decimal}); ({string} < {string});
        ({string} = {int}); ({string} > {double}); ({date} <= {timestamp}); ({int} <=> {int});
        ({boolean} AND {boolean}); ({boolean} OR {boolean}); (NOT {boolean}); ({string} IS NULL);
        ({int} IN ({int}, {int})); ({string} NOT IN ({string}, {string}));
        ({int} BETWEEN {small} AND 7); ({string} LIKE '%a%'); CAST({int} AS BOOLEAN);
        CAST({string} AS BOOLEAN)"""),
    "date": _forms("""
        date_add({date}, {small}); date_sub({date}, {small}); to_date({timestamp});
        CAST(add_months({date}, {small}) AS DATE); CAST(last_day({date}) AS DATE)"""),
    "timestamp": _forms("""
        CAST({date} AS TIMESTAMP); ({timestamp} + INTERVAL '36' HOUR);
        ({timestamp} - INTERVAL '1' MONTH); from_utc_timestamp({timestamp}, 'Asia/Tokyo')"""),
}

# These give the type of their arguments, for which {same} stands.
GENERIC_FORMS = _forms("""
    IF({boolean}, {same}, {same}); coalesce({same}, {same}); greatest({same}, {same});
    CASE WHEN {boolean} THEN {same} WHEN {boolean} THEN {same} END""")

TABLES = ("t1", "t2", "t3")

# {a} and {b} are conditions on the rows of the tables with those aliases.
QUERIES = _forms("""
    SELECT a.k, a.s, b.v FROM {table} a {join} {table} b ON a.k = b.{number} AND {b};
    SELECT a.v, b.s FROM {table} a {join} {table} b ON a.{number} = b.k WHERE {a} OR {b};
    SELECT a.s, {aggregate} FROM {table} a {join} {table} b ON a.k = b.k GROUP BY a.s;
    SELECT a.{number}, {aggregate}, {aggregate} FROM {table} a WHERE {a} GROUP BY a.k, a.v;
    SELECT a.s, {aggregate} FROM {table} a GROUP BY a.s HAVING {aggregate} {compare} {value};
    SELECT * FROM {table} a WHERE a.{number} {negation}IN
      (SELECT b.{number} FROM {table} b WHERE {b});
    SELECT * FROM {table} a WHERE {negation}EXISTS
      (SELECT 1 FROM {table} b WHERE b.k = a.{number} AND {b});
    SELECT * FROM {table} a WHERE a.v {compare} (SELECT max(b.v) FROM {table} b WHERE b.k = a.k);
    SELECT a.{number} n, a.s FROM {table} a WHERE {a} {set} SELECT b.k n, b.s FROM {table} b;
    SELECT a.{number} n FROM {table} a {set} SELECT b.{number} n FROM {table} b WHERE {b}""")

QUERY_PARTS: Choices = {
    "table": TABLES,
    "join": ["JOIN", "LEFT JOIN", "RIGHT JOIN", "FULL JOIN"],
    "set": ["UNION", "UNION ALL", "EXCEPT", "EXCEPT ALL", "INTERSECT", "INTERSECT ALL"],
    "number": ["k", "v"],
    "value": ["0", "1", "2", "3"],
    "text": ["'p'", "'q'", "''"],
    "compare": ["=", "<>", "<", "<=", ">", ">="],
    "negation": ["", "NOT "],
    "aggregate": _forms("count(*); count(a.v); count(DISTINCT a.k); sum(a.v); avg(a.v); min(a.k)"),
}

CONDITIONS = _forms("""
    @.{number} {compare} {value}; @.k {compare} @.v; @.s {compare} {text};
    @.{number} IS {negation}NULL; @.{number} {negation}IN ({value}, {value});
    (@.v {compare} {value} OR @.s = {text})""")


def _fill(form: str, part: Callable[[str], str]) -> str:
    """Like str.format, but each mention of a name gets a value of its own."""
    pieces = Formatter().parse(" ".join(form.split()))
    return "".join(text + (part(name) if name else "") for text, name, _, _ in pieces)


def expression(random: Random, kind: str, depth: int) -> str:
    """Returns an expression of the type `kind`, over the columns of `edge_table`."""
    if kind == "small":
        return random.choice(SMALL)
    if depth == 0:
        return random.choice(list(COLUMNS[kind]))

    def argument(name: str) -> str:
        below = random.choice([depth - 1, random.randrange(depth)])
        return expression(random, kind if name == "same" else name, below)

    return _fill(random.choice(GENERIC_FORMS if random.random() < 0.15 else FORMS[kind]), argument)


def edge_table(random: Random) -> list[str]:
    """Returns statements that make the table `edge`. Each column has one NULL."""
    types = {name: type_ for group in COLUMNS.values() for name, type_ in group.items()}
    columns = [[str(row) for row in range(EDGE_ROWS)]]
    for type_ in types.values():
        values = [*random.sample(VALUES[type_], EDGE_ROWS - 1), "NULL"]
        columns.append(random.sample(values, EDGE_ROWS))
    declared = ", ".join(f"{name} {type_}" for name, type_ in types.items())
    rows = ",\n".join(f"  ({', '.join(row)})" for row in zip(*columns, strict=True))
    return [f"CREATE TABLE edge (id INT, {declared})", f"INSERT INTO edge VALUES\n{rows}"]


def select_expression(random: Random) -> str:
    kind = random.choice([*FORMS, "int", "decimal", "string", "boolean"])
    return f"SELECT id, {expression(random, kind, random.randint(1, 3))} FROM edge"


def small_tables(random: Random) -> list[str]:
    """Returns statements that make tables with many duplicates and NULLs."""

    def row() -> str:
        parts = ("value", "value", "text")
        return f"({', '.join(random.choice([*QUERY_PARTS[part], 'NULL']) for part in parts)})"

    statements = []
    for table in TABLES:
        statements.append(f"CREATE TABLE {table} (k INT, v INT, s STRING)")
        statements.append(f"INSERT INTO {table} VALUES {', '.join(row() for _ in range(7))}")
    return statements


def query(random: Random) -> str:
    def part(name: str) -> str:
        if name in ("a", "b"):
            return _fill(random.choice(CONDITIONS).replace("@", name), part)
        return random.choice(QUERY_PARTS[name])

    return _fill(random.choice(QUERIES), part)
