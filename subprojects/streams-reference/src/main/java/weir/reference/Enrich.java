package weir.reference;

import org.apache.kafka.streams.StreamsBuilder;
import org.apache.kafka.streams.kstream.KTable;
import org.apache.kafka.streams.kstream.Materialized;

/** Joins "in" with the table "other". It runs as {@link Migration} does. */
public final class Enrich {
  private Enrich() {}

  public static void main(String[] arguments) {
    var builder = new StreamsBuilder();
    KTable<String, String> rows = builder.table("other", Materialized.as("rows"));
    builder
        .<String, String>stream("in")
        .leftJoin(rows, (value, row) -> value + "/" + (row == null ? "none" : row))
        .to("out");
    Migration.run(builder, arguments);
  }
}
