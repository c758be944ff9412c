import static java.nio.charset.StandardCharsets.UTF_8;

import org.apache.spark.sql.SparkSession;
import org.apache.spark.sql.execution.HiveResult;
import org.apache.spark.sql.execution.QueryExecution;
import scala.collection.JavaConverters;

/** Runs statements as {@code spark-sql} does, on Spark's in-memory catalog. Spark 3.5 needs Java 17. */
public final class SparkOracle extends Oracle {
    private SparkSession session;

    public static void main(String[] args) throws Exception {
        new SparkOracle().serve();
    }

    @Override
    void reset() {
        session = session == null ? start() : session.newSession();
        SparkSession.setActiveSession(session);
        session.sessionState().catalog().reset();
        session = session.newSession();
        SparkSession.setActiveSession(session);
    }

    @Override
    byte[] run(String sql) {
        QueryExecution execution = session.sql(sql).queryExecution();
        StringBuilder rows = new StringBuilder();
        for (String row : JavaConverters.seqAsJavaList(HiveResult.hiveResultString(execution.executedPlan()))) {
            rows.append(row).append('\n');
        }
        return rows.toString().getBytes(UTF_8);
    }

    private static SparkSession start() {
        SparkSession session = SparkSession.builder()
                .master("local[1]")
                .config("spark.driver.host", "127.0.0.1")
                .config("spark.driver.bindAddress", "127.0.0.1")
                .config("spark.ui.enabled", false)
                .config("spark.sql.session.timeZone", "UTC")
                // spark-sql sets this too.
                .config("spark.sql.datetime.java8API.enabled", true)
                // With no metastore, a plain CREATE TABLE has to make a Parquet table.
                .config("spark.sql.legacy.createHiveTableByDefault", false)
                // These only save time.
                .config("spark.sql.shuffle.partitions", 1)
                .config("spark.sql.adaptive.enabled", false)
                .config("spark.sql.codegen.wholeStage", false)
                .getOrCreate();
        session.sparkContext().setLogLevel("OFF");
        return session;
    }
}
