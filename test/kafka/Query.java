import java.util.List;
import org.apache.spark.sql.Row;
import org.apache.spark.sql.SparkSession;

/** Runs each argument in Spark, and prints the rows of its answer. Settings come as system properties. */
public class Query {
    public static void main(String[] statements) {
        SparkSession spark = SparkSession.builder().getOrCreate();
        for (String statement : statements) {
            List<Row> rows = spark.sql(statement).collectAsList();
            rows.forEach(row -> System.out.println(row.mkString(",")));
        }
        spark.stop();
    }
}
