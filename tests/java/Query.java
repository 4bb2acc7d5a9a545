import java.sql.DriverManager;

/** Prints the first value of a query's result. Takes a Spark Connect server's address, and the query. */
public class Query {
  public static void main(String[] args) throws Exception {
    try (var connection = DriverManager.getConnection("jdbc:sc://" + args[0]);
        var result = connection.createStatement().executeQuery(args[1])) {
      result.next();
      System.out.println(result.getString(1));
    }
  }
}
