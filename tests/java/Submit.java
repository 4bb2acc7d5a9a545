import com.fasterxml.jackson.databind.ObjectMapper;
import org.apache.spark.deploy.SparkSubmit;

/** Runs spark-submit for each list of arguments in the JSON on standard input, all in one JVM. */
public class Submit {
  public static void main(String[] args) throws Exception {
    for (String[] arguments : new ObjectMapper().readValue(System.in, String[][].class)) {
      try {
        new SparkSubmit().doSubmit(arguments);
        System.out.println("accepted");
      } catch (Exception refusal) {
        System.out.println("refused: " + refusal.toString().replace('\n', ' '));
      }
    }
    System.exit(0);
  }
}
