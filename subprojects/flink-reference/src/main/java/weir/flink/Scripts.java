package weir.flink;

import java.io.BufferedReader;
import java.io.IOException;
import java.io.InputStreamReader;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.HashMap;
import java.util.Map;
import org.apache.flink.configuration.Configuration;
import org.apache.flink.core.execution.JobClient;
import org.apache.flink.table.api.TableEnvironment;
import org.apache.flink.table.api.TableResult;
import org.apache.flink.table.functions.FunctionContext;
import org.apache.flink.table.functions.ScalarFunction;

/**
 * Runs each script whose path comes on standard input: lines of settings, and then statements that
 * end in an INSERT. An empty line cancels the last.
 */
public final class Scripts {
  public static final class CountC extends ScalarFunction {
    public long eval(String text) {
      long count = 0;
      for (int at = text.indexOf('c'); at >= 0; at = text.indexOf('c', at + 1)) count++;
      return count;
    }
  }

  /** Cheaper than a join with the file, which would keep every bid. */
  public static final class SideLabel extends ScalarFunction {
    private transient Map<Long, String> labels;

    @Override
    public void open(FunctionContext context) throws IOException {
      labels = new HashMap<>();
      for (String line : Files.readAllLines(Path.of(System.getProperty("side.input")))) {
        String[] parts = line.split(",", 2);
        labels.put(Long.parseLong(parts[0]), parts[1]);
      }
    }

    public String eval(Long key) {
      return labels.get(key);
    }
  }

  public static void main(String[] arguments) throws Exception {
    BufferedReader lines = new BufferedReader(new InputStreamReader(System.in));
    JobClient job = null;
    for (String line; (line = lines.readLine()) != null; ) {
      if (line.isEmpty()) job.cancel().get();
      else job = start(Path.of(line));
    }
  }

  private static JobClient start(Path script) throws IOException {
    // No run pays for the garbage of the one before.
    System.gc();
    String[] parts = Files.readString(script).split(";\n");
    Configuration settings = new Configuration();
    settings.setString("parallelism.default", "" + Runtime.getRuntime().availableProcessors());
    parts[0].lines().map(line -> line.split("=", 2)).forEach(p -> settings.setString(p[0], p[1]));
    TableEnvironment tables = TableEnvironment.create(settings);
    tables.createTemporarySystemFunction("count_c", CountC.class);
    tables.createTemporarySystemFunction("side_label", SideLabel.class);
    TableResult result = null;
    for (int index = 1; index < parts.length; index++) result = tables.executeSql(parts[index]);
    System.out.println("started " + script.getFileName());
    JobClient job = result.getJobClient().orElseThrow();
    job.getJobExecutionResult()
        .whenComplete(
            (done, failure) -> {
              if (failure != null) failure.printStackTrace();
              System.out.println("finished " + script.getFileName());
            });
    return job;
  }
}
