package weir.reference;

import java.io.BufferedReader;
import java.io.IOException;
import java.io.InputStreamReader;
import java.io.PrintWriter;
import java.nio.charset.StandardCharsets;
import java.time.Duration;
import java.time.Instant;
import java.util.Properties;
import org.apache.kafka.common.header.internals.RecordHeaders;
import org.apache.kafka.common.serialization.Serdes;
import org.apache.kafka.common.serialization.StringDeserializer;
import org.apache.kafka.common.serialization.StringSerializer;
import org.apache.kafka.streams.StreamsConfig;
import org.apache.kafka.streams.TestOutputTopic;
import org.apache.kafka.streams.TopologyTestDriver;
import org.apache.kafka.streams.state.BuiltInDslStoreSuppliers;
import org.apache.kafka.streams.test.TestRecord;

/** Runs scripts from standard input. tests/conformance/runner.cpp describes them. */
public final class Conformance {
  private Conformance() {}

  public static void main(String[] arguments) throws IOException {
    var in = new BufferedReader(new InputStreamReader(System.in, StandardCharsets.UTF_8));
    var out = new PrintWriter(System.out, false, StandardCharsets.UTF_8);
    for (String line; (line = in.readLine()) != null; ) {
      out.println(line);
      Properties settings = settings(arguments[0], line);
      var topology = new Topologies(line.split(" "), settings).build();
      try (var driver = new TopologyTestDriver(topology, settings, Instant.EPOCH)) {
        var output = driver.createOutputTopic("out", new StringDeserializer(), new StringDeserializer());
        while (!(line = in.readLine()).equals("end")) {
          obey(driver, line.split(" "));
          print(output, out);
        }
      }
    }
    out.flush();
  }

  private static void obey(TopologyTestDriver driver, String[] words) {
    if (words[0].equals("wait")) {
      driver.advanceWallClockTime(Duration.ofMillis(Long.parseLong(words[1])));
    } else if (words[0].equals("write")) {
      var headers = new RecordHeaders();
      headers.add("from", (words[3] + "@" + words[4]).getBytes(StandardCharsets.UTF_8));
      driver
          .createInputTopic(words[1], new StringSerializer(), new StringSerializer())
          .pipeInput(new TestRecord<>(unlessNull(words[2]), unlessNull(words[3]), headers, Long.parseLong(words[4])));
    }
  }

  private static void print(TestOutputTopic<String, String> output, PrintWriter out) {
    for (var record : output.readRecordsToList()) {
      out.print(record.key() + " " + record.value() + " " + record.timestamp());
      for (var header : record.headers()) out.print(" " + new String(header.value(), StandardCharsets.UTF_8));
      out.println();
    }
    out.println("-");
  }

  private static String unlessNull(String word) {
    return word.equals("null") ? null : word;
  }

  private static Properties settings(String stateDirectory, String heading) {
    var settings = new Properties();
    settings.put("application.id", "test");
    settings.put("state.dir", stateDirectory);
    settings.put("statestore.cache.max.bytes", "0");
    settings.put("default.key.serde", Serdes.StringSerde.class);
    settings.put("default.value.serde", Serdes.StringSerde.class);
    // Stores in memory are quicker, but let a null value expire a join's records, as RocksDB does not.
    if (!heading.matches("case join/(inner|left|outer) .*")) {
      settings.put("dsl.store.suppliers.class", BuiltInDslStoreSuppliers.InMemoryDslStoreSuppliers.class);
    }
    // Otherwise closed windows are looked for only once a second of wall clock.
    settings.put(StreamsConfig.InternalConfig.EMIT_INTERVAL_MS_KSTREAMS_OUTER_JOIN_SPURIOUS_RESULTS_FIX, 0L);
    settings.put(StreamsConfig.InternalConfig.EMIT_INTERVAL_MS_KSTREAMS_WINDOWED_AGGREGATION, 0L);
    return settings;
  }
}
