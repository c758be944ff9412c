use std::process::Output;

use crate::{Sandbox, complaint, printed};

const EXAMPLES: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/../examples");

fn example(name: &str) -> String {
    std::fs::read_to_string(format!("{EXAMPLES}/{name}")).unwrap()
}

fn step(sandbox: &Sandbox, name: &str) -> Output {
    let (script, data) = (format!("{EXAMPLES}/{name}.sql"), format!("data={}/orders", sandbox.0.path().display()));
    let variables = ["hive_database=sales", "hive_table=orders", "namespace=moved", &data];
    sandbox.engine(&[&["-f", &script], variables.map(|variable| ["--hivevar", variable]).as_flattened()].concat())
}

fn declared() -> Sandbox {
    let sandbox = Sandbox::new();
    sandbox.write("orders/part-0.csv", example("orders/part-0.csv"));
    assert_eq!(printed(step(&sandbox, "source")), "");
    sandbox
}

#[test]
fn each_step_prints_its_file_and_the_copy_runs_once() {
    let sandbox = declared();
    for name in ["inspect", "copy", "check"] {
        assert_eq!(printed(step(&sandbox, name)), example(&format!("{name}.out")));
    }
    assert!(complaint(step(&sandbox, "copy")).contains("already exists"));
}

#[test]
fn one_row_of_difference_in_the_source_fails_the_check() {
    let (sandbox, rows) = (declared(), example("orders/part-0.csv"));
    printed(step(&sandbox, "copy"));
    let (first, rest) = rows.split_once('\n').unwrap();
    let added = format!("{rows}5,2026-10-03,1.00,Eve\n");
    for changed in [added, rest.to_owned(), format!("{first}\n{rows}"), rows.replace("Bob", "bob")] {
        sandbox.write("orders/part-0.csv", changed);
        assert!(complaint(step(&sandbox, "check")).contains("the copy differs from its source"));
    }
}

#[test]
fn one_row_of_difference_in_the_copy_fails_the_check() {
    let sandbox = declared();
    printed(step(&sandbox, "copy"));
    for query in [
        "SELECT * FROM sales.orders UNION ALL SELECT 5, NULL, NULL, NULL",
        "SELECT * FROM sales.orders WHERE id <> 2",
        "SELECT * FROM sales.orders UNION ALL SELECT * FROM sales.orders WHERE id = 2",
        "SELECT id, event_date, if(id = 2, NULL, amount), customer FROM sales.orders",
    ] {
        sandbox.rows(format!("TRUNCATE TABLE moved.events; INSERT INTO moved.events {query}"));
        assert!(complaint(step(&sandbox, "check")).contains("the copy differs from its source"));
    }
}
