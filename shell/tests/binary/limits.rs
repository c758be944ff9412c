use crate::Sandbox;

fn joined(count: usize, separator: &str, item: impl Fn(usize) -> String) -> String {
    (0..count).map(item).collect::<Vec<_>>().join(separator)
}

#[test]
fn a_long_in_list_runs() {
    let list = joined(100_000, ",", |n| (n * 2).to_string());
    assert_eq!(Sandbox::new().rows(format!("SELECT count(*) FROM range(10) WHERE id IN ({list})")), "5\n");
}

#[test]
fn a_long_case_runs() {
    let branches = joined(5000, " ", |n| format!("WHEN id = {n} THEN {}", n + 1));
    assert_eq!(Sandbox::new().rows(format!("SELECT sum(CASE {branches} END) FROM range(4)")), "10\n");
}

#[test]
fn a_long_union_runs() {
    let union = joined(1000, " UNION ALL ", |n| format!("SELECT {n} AS n"));
    assert_eq!(Sandbox::new().rows(format!("SELECT sum(n) FROM ({union}) t")), "499500\n");
}

#[test]
fn deep_nesting_is_refused() {
    for (open, close) in [("(", ")"), ("(SELECT ", ")"), ("abs(", ")"), ("NOT ", ""), ("- ", "")] {
        let error = Sandbox::new().error(format!("SELECT {}1{}", open.repeat(50_000), close.repeat(50_000)));
        assert!(error.contains("nested"), "{error}");
    }
}

#[test]
fn sorts_aggregates_and_checks_spill() {
    let rows = "SELECT id, repeat(CAST(id * 7919 % 300000 AS STRING), 20) AS text FROM range(300000)";
    let script = format!(
        "SET engine.memory=24m; SET engine.threads=2; CREATE TEMPORARY VIEW t AS {rows};
         SELECT max(n) FROM (SELECT row_number() OVER (ORDER BY text) AS n FROM t) sorted;
         SELECT count(*), max(n) FROM (SELECT text, count(*) AS n FROM t GROUP BY text) grouped;
         SELECT id FROM (SELECT * FROM t EXCEPT ALL SELECT * FROM t WHERE id <> 7) lost"
    );
    assert_eq!(Sandbox::new().rows(script), "300000\n300000\t1\n7\n");
}
