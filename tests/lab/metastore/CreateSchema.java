import java.util.regex.Pattern;
import org.apache.hadoop.hive.metastore.ObjectStore;
import org.apache.hadoop.hive.metastore.conf.MetastoreConf;
import org.apache.hadoop.hive.metastore.txn.TxnDbUtil;

/** Creates the tables of an empty metastore, whose SQL scripts are in no jar. */
public class CreateSchema {
  public static void main(String[] args) throws Exception {
    var conf = MetastoreConf.newMetastoreConf();
    var store = new ObjectStore();
    store.setConf(conf);

    // DataNucleus creates a table only when its class is first used, so use them all.
    var mapping = new String(ObjectStore.class.getResourceAsStream("/package.jdo").readAllBytes());
    var manager = store.getPersistenceManager();
    for (var names = Pattern.compile("<class name=\"(\\w+)\"").matcher(mapping); names.find(); ) {
      manager.getExtent(Class.forName("org.apache.hadoop.hive.metastore.model." + names.group(1)));
    }
    TxnDbUtil.prepDb(conf);
    System.exit(0);
  }
}
