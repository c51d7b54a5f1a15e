import java.io.IOException;
import java.util.concurrent.TimeUnit;
import org.apache.hadoop.hbase.TableName;
import org.apache.hadoop.hbase.client.Admin;
import org.apache.hadoop.hbase.client.Connection;
import org.apache.hadoop.hbase.quotas.QuotaSettingsFactory;
import org.apache.hadoop.hbase.quotas.ThrottleType;
import org.apache.hadoop.hbase.security.access.AccessControlClient;
import org.apache.hadoop.hbase.security.access.Permission;
import org.apache.hadoop.hbase.util.Bytes;

/** Grants and quotas. The servers learn of each a moment after its call has returned. */
class Rules {
  /** The arguments are those of the shell's grant: USER LETTERS [@NAMESPACE | TABLE [FAMILY [QUALIFIER]]]. */
  static void grant(Connection connection, String[] args) throws Throwable {
    String user = args[0];
    Permission.Action[] actions = new Permission(Bytes.toBytes(args[1])).getActions();
    if (args.length == 2) {
      AccessControlClient.grant(connection, user, actions);
    } else if (args[2].startsWith("@")) {
      AccessControlClient.grant(connection, args[2].substring(1), user, actions);
    } else {
      byte[] family = args.length > 3 ? Bytes.toBytes(args[3]) : null;
      byte[] qualifier = args.length > 4 ? Bytes.toBytes(args[4]) : null;
      AccessControlClient.grant(connection, TableName.valueOf(args[2]), user, family, qualifier, actions);
    }
  }

  static void throttle(Admin admin, TableName name, String type, long perSecond) throws IOException {
    admin.setQuota(QuotaSettingsFactory.throttleTable(name, ThrottleType.valueOf(type), perSecond, TimeUnit.SECONDS));
  }
}
