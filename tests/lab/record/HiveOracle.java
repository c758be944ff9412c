import java.io.ByteArrayOutputStream;
import java.io.PrintStream;
import java.sql.SQLException;
import org.apache.hadoop.hive.cli.CliDriver;
import org.apache.hadoop.hive.cli.CliSessionState;
import org.apache.hadoop.hive.conf.HiveConf;
import org.apache.hadoop.hive.ql.metadata.Hive;
import org.apache.hadoop.hive.ql.metadata.HiveMaterializedViewsRegistry;
import org.apache.hadoop.hive.ql.session.SessionState;

/** Runs statements through Hive's own command line driver. Hive 3.1 needs Java 8. */
public final class HiveOracle extends Oracle {
    private final ByteArrayOutputStream rows = new ByteArrayOutputStream();
    private final ByteArrayOutputStream messages = new ByteArrayOutputStream();
    private CliSessionState session;
    private CliDriver driver;

    public static void main(String[] args) throws Exception {
        new HiveOracle().serve();
    }

    @Override
    void reset() throws Exception {
        if (session != null) {
            session.close();
        }
        session = new CliSessionState(configuration());
        session.out = new PrintStream(rows, true, "UTF-8");
        session.err = session.info = session.childErr = new PrintStream(messages, true, "UTF-8");
        session.setIsSilent(true);
        SessionState.start(session);
        HiveMaterializedViewsRegistry.get().init();
        driver = new CliDriver();
        driver.setHiveVariables(new java.util.HashMap<>());

        Hive metastore = Hive.get(session.getConf());
        for (String database : metastore.getAllDatabases()) {
            for (String table : metastore.getAllTables(database)) {
                metastore.dropTable(database, table, true, true, true);
            }
            if (!database.equals("default")) {
                metastore.dropDatabase(database, true, true, true);
            }
        }
    }

    @Override
    byte[] run(String sql) throws Exception {
        rows.reset();
        messages.reset();
        if (driver.processCmd(sql) != 0) {
            throw new SQLException(messages.toString("UTF-8"));
        }
        return rows.toByteArray();
    }

    private static HiveConf configuration() {
        HiveConf conf = new HiveConf(SessionState.class);
        // Vectorized operators disagree with the row operators on edge values. The latter also fold
        // constants, so they alone give one answer for an expression wherever it stands.
        conf.set("hive.vectorized.execution.enabled", "false");
        // These only save jobs and waiting.
        conf.set("hive.auto.convert.join", "false");
        conf.set("hive.stats.autogather", "false");
        conf.set("hive.stats.column.autogather", "false");
        conf.set("hive.merge.mapfiles", "false");
        conf.set("hive.exec.counters.pull.interval", "20");
        conf.set("mapreduce.task.io.sort.mb", "2");
        return conf;
    }
}
