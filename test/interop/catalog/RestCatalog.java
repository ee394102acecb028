import java.net.InetSocketAddress;
import java.util.Map;
import org.apache.hadoop.conf.Configuration;
import org.apache.iceberg.CatalogUtil;
import org.apache.iceberg.rest.RESTCatalogAdapter;
import org.apache.iceberg.rest.RESTCatalogServlet;
import org.eclipse.jetty.ee10.servlet.ServletContextHandler;
import org.eclipse.jetty.server.Server;

/**
 * Apache Iceberg's own REST catalog, over SQLite. Its arguments are a port and a folder.
 *
 * <p>Iceberg's RESTCatalogServer puts the same parts together, but it listens on every interface.
 */
public class RestCatalog {
  public static void main(String[] arguments) throws Exception {
    var folder = arguments[1];
    var properties = Map.of(
        "type", "jdbc", "uri", "jdbc:sqlite:" + folder + "/catalog.db", "jdbc.schema-version", "V1",
        "clients", "1", "warehouse", folder);
    var catalog = CatalogUtil.buildIcebergCatalog("rest", properties, new Configuration());
    var routes = new ServletContextHandler();
    routes.addServlet(new RESTCatalogServlet(new RESTCatalogAdapter(catalog)), "/*");
    var server = new Server(new InetSocketAddress("127.0.0.1", Integer.parseInt(arguments[0])));
    server.setHandler(routes);
    server.start();
  }
}
