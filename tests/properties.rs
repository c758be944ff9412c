//! Seeded properties of the parser, the casts and the writers.

use hiveql_engine::Session;
use hiveql_engine::arrow::array::AsArray;
use proptest::prelude::*;
use proptest::test_runner::{Config, RngSeed};
use tempfile::TempDir;

struct Engine {
    session: Session,
    folder: TempDir,
    runtime: tokio::runtime::Runtime,
}

impl Engine {
    fn new() -> Self {
        let folder = TempDir::new().unwrap();
        let session = Session::builder().warehouse(folder.path()).set("hive.variable.substitute", "false").build();
        Self { session: session.unwrap(), folder, runtime: tokio::runtime::Runtime::new().unwrap() }
    }

    /// Whether the script's last query gives rows, and each is true.
    fn holds(&self, script: &str) -> bool {
        let batches = self.runtime.block_on(self.session.run(script)).unwrap();
        let mut values = batches.iter().flat_map(|batch| batch.column(0).as_boolean()).peekable();
        values.peek().is_some() && values.all(|value| value == Some(true))
    }
}

fn quoted(text: &str) -> String {
    format!("'{}'", text.replace('\\', "\\\\").replace('\'', "\\'"))
}

fn seeded(cases: u32) -> Config {
    Config { cases, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::default() }
}

/// The type and the text of a value.
fn value() -> impl Strategy<Value = (&'static str, String)> {
    let date = || (1..=9999, 1..=12, 1..=28).prop_map(|(year, month, day)| format!("{year:04}-{month:02}-{day:02}"));
    prop_oneof![
        any::<i8>().prop_map(|n| ("TINYINT", n.to_string())),
        any::<i64>().prop_map(|n| ("BIGINT", n.to_string())),
        prop::num::f32::NORMAL.prop_map(|n| ("FLOAT", format!("{n:e}"))),
        prop::num::f64::NORMAL.prop_map(|n| ("DOUBLE", format!("{n:e}"))),
        "-?[0-9]{1,28}\\.[0-9]{1,10}".prop_map(|text| ("DECIMAL(38, 10)", text)),
        "-?[0-9]{1,7}\\.[0-9]{2}".prop_map(|text| ("DECIMAL(9, 2)", text)),
        date().prop_map(|text| ("DATE", text)),
        (date(), "1[0-9]:[0-5][0-9]:[0-5][0-9]\\.[0-9]{6}")
            .prop_map(|(day, time)| ("TIMESTAMP", format!("{day} {time}"))),
        "\\PC{1,40}".prop_map(|text| ("STRING", text)),
    ]
}

fn token() -> impl Strategy<Value = &'static str> {
    let tokens = "SELECT FROM WHERE GROUP BY ORDER OVER CASE WHEN THEN END CAST AS IN NOT NULL INTERVAL DAY UNION JOIN ON \
        VALUES ( ( ) ) , , . * - / [ ] < = ' ` /* 1 1.5 1Y 1e999 'a' a sum array map explode substr INT DECIMAL ->";
    prop::sample::select(tokens.split(' ').collect::<Vec<_>>())
}

proptest! {
    #![proptest_config(seeded(200))]

    #[test]
    fn no_statement_is_an_internal_error(tokens in prop::collection::vec(token(), 1..8)) {
        let engine = Engine::new();
        let outcome = engine.runtime.block_on(engine.session.run(&format!("SELECT {}", tokens.join(" "))));
        prop_assert!(!outcome.is_err_and(|error| error.to_string().contains("internal error")));
    }

    #[test]
    fn a_quoted_text_is_read_as_itself(text in "[;'\"`\\\\%_\n\t*/a-cé€😀-]{0,12}") {
        let hex: String = text.bytes().map(|byte| format!("{byte:02X}")).collect();
        let query = format!("SELECT hex({}) = '{hex}'", quoted(&text));
        prop_assert!(Engine::new().holds(&query));
    }

    #[test]
    fn a_value_survives_a_cast_to_text((ty, text) in value()) {
        let value = format!("CAST({} AS {ty})", quoted(&text));
        let query = format!("SELECT CAST(CAST({value} AS STRING) AS {ty}) = {value}");
        prop_assert!(Engine::new().holds(&query));
    }
}

proptest! {
    #![proptest_config(seeded(16))]

    #[test]
    fn a_row_survives_each_writer(row in prop::collection::vec(value(), 6)) {
        let engine = Engine::new();
        let each = |separator, item: &dyn Fn(usize, &str, String) -> String| {
            let values = row.iter().enumerate().map(|(n, (ty, text))| item(n, ty, format!("CAST({} AS {ty})", quoted(text))));
            values.collect::<Vec<_>>().join(separator)
        };
        let (columns, values) = (each(", ", &|n, ty, _| format!("c{n} {ty}")), each(", ", &|_, _, value| value));
        let is_same = each(" AND ", &|n, _, value| format!("c{n} = {value}"));
        let folder = quoted(&engine.folder.path().join("text").to_string_lossy());
        for (name, statement) in [
            ("lake.default.a", format!("CREATE TABLE a ({columns})")),
            ("hive.default.b", format!("CREATE EXTERNAL TABLE b ({columns}) LOCATION {folder}")),
        ] {
            let script = format!("{statement}; INSERT INTO {name} SELECT {values}; SELECT true FROM {name} WHERE {is_same}");
            prop_assert!(engine.holds(&script), "{}", script);
        }
    }
}
