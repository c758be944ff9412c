use crate::Sandbox;

#[test]
fn a_failed_insert_leaves_the_table_as_it_was() {
    let sandbox = Sandbox::new();
    sandbox.rows("CREATE TABLE t (n BIGINT); INSERT INTO t VALUES (1)");
    for verb in ["INTO", "OVERWRITE TABLE"] {
        let error =
            sandbox.error(format!("INSERT {verb} t SELECT if(id < 90000, id, raise_error('no')) FROM range(100000)"));
        assert!(error.contains("no"), "{error}");
    }
    assert_eq!(sandbox.rows("SELECT * FROM t; SELECT count(*) FROM lake.default.t.snapshots"), "1\n1\n");
}

#[test]
fn more_partitions_than_memory_allows_get_a_file_each() {
    let script = "SET engine.memory=8m; CREATE TABLE t (n BIGINT) PARTITIONED BY (p INT);
        INSERT INTO t SELECT id, id % 300 FROM range(30000);
        SELECT count(*), sum(n), count(DISTINCT p), count(DISTINCT input__file__name) FROM t WHERE p = n % 300";
    assert_eq!(Sandbox::new().rows(script), "30000\t449985000\t300\t300\n");
}

#[test]
fn processes_that_share_a_warehouse_lose_no_insert() {
    let sandbox = &Sandbox::new();
    sandbox.rows("CREATE TABLE t (n INT)");
    std::thread::scope(|scope| {
        for n in 1..=4 {
            scope.spawn(move || crate::printed(sandbox.engine(&["-e", &format!("INSERT INTO t VALUES ({n})")])));
        }
    });
    assert_eq!(sandbox.rows("SELECT count(*), sum(n) FROM t"), "4\t10\n");
}

#[test]
fn an_instant_before_1970_can_be_a_partition() {
    let insert = "INSERT OVERWRITE t VALUES (1, TIMESTAMP '1969-12-31 23:59:58.5')";
    let script = format!(
        "SET engine.dialect=spark; CREATE TABLE t (n INT, at TIMESTAMP) USING iceberg PARTITIONED BY (at);
         {insert}; {insert}; SELECT * FROM t"
    );
    assert_eq!(Sandbox::new().rows(script), "1\t1969-12-31 23:59:58.5\n");
}
