use hiveql_types::Type;

use crate::table::{Function, function};

pub const FUNCTIONS: &[Function] = &[
    function("current_database|current_schema()", "The current database.", |call| {
        Ok(call.context.database.as_str().into())
    }),
    function("current_catalog()", "The current catalog.", |call| Ok(call.context.catalog.as_str().into())),
    function("current_user|logged_in_user|user()", "The user who runs the process.", |call| {
        Ok(call.context.user.as_str().into())
    }),
    function("version()", "The engine's version.", |_| Ok(env!("CARGO_PKG_VERSION").into())),
    function(
        "spark_partition_id()",
        "0: the engine has no partitions that a query could tell apart.",
        |_| Ok(0.into()),
    ),
    function("input_file_name()", "The file that holds the row, or '' if it comes from none.", |_| Ok("".into())),
    function("uuid()", "A random UUID.", |call| {
        call.native(datafusion::functions::string::uuid(), Vec::new(), Type::String)
    }),
    function("monotonically_increasing_id()", "A number that grows, and is unique in the statement.", |call| {
        let next = std::sync::atomic::AtomicI64::new(0);
        Ok(call.volatile([], Type::BigInt, move |arguments| {
            let first = next.fetch_add(arguments.rows as i64, std::sync::atomic::Ordering::Relaxed);
            Ok(std::sync::Arc::new(arrow::array::Int64Array::from_iter_values(first..first + arguments.rows as i64)))
        }))
    }),
    function(
        "reflect|java_method(class, method[, argument, ...])",
        "The text of a static Java method's result, for common JDK methods. No JVM runs.",
        super::reflect::static_method,
    ),
    function(
        "reflect2(value, method[, argument, ...])",
        "The result of a common Java method of a string or number. No JVM runs.",
        super::reflect::own_method,
    ),
];
