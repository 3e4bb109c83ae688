package weir.reference;

import java.time.Duration;
import java.util.Properties;
import org.apache.kafka.common.serialization.Serdes;
import org.apache.kafka.streams.KafkaStreams;
import org.apache.kafka.streams.KeyValue;
import org.apache.kafka.streams.StreamsBuilder;
import org.apache.kafka.streams.kstream.*;
import org.apache.kafka.streams.state.Stores;

/** Runs until SIGTERM. Its arguments are settings, as KEY=VALUE. */
public final class Migration {
  private Migration() {}

  public static void main(String[] arguments) {
    var builder = new StreamsBuilder();
    KStream<String, String> visits = builder.stream("visits");
    Duration grace = Duration.ofDays(1);

    KTable<String, Long> totals = visits.groupByKey().count(Materialized.as("totals"));
    totals.toStream().to("totals", Produced.valueSerde(Serdes.Long()));
    totals
        .groupBy(
            (user, total) -> KeyValue.pair(Long.toString(total % 3), total),
            Grouped.valueSerde(Serdes.Long()))
        .count(Materialized.as("remainders"))
        .toStream()
        .to("remainders", Produced.valueSerde(Serdes.Long()));
    visits
        .groupBy((user, page) -> page)
        .windowedBy(TimeWindows.ofSizeAndGrace(Duration.ofMinutes(1), grace))
        .count(Materialized.as("minutes"))
        .toStream()
        .to("minutes", Produced.with(WindowedSerdes.timeWindowedSerdeFrom(String.class, 60_000), Serdes.Long()));
    visits
        .groupByKey()
        .windowedBy(SessionWindows.ofInactivityGapAndGrace(Duration.ofSeconds(10), grace))
        .count(Materialized.as("sessions"))
        .toStream()
        .to("sessions", Produced.with(WindowedSerdes.sessionWindowedSerdeFrom(String.class), Serdes.Long()));
    KTable<String, String> pages =
        builder.table("pages", Materialized.as(Stores.persistentVersionedKeyValueStore("pages", grace)));
    visits.leftJoin(pages, (page, earlier) -> earlier == null ? "none" : earlier).to("earlier");
    run(builder, arguments);
  }

  static void run(StreamsBuilder builder, String[] arguments) {
    var settings = new Properties();
    settings.put("default.key.serde", Serdes.StringSerde.class);
    settings.put("default.value.serde", Serdes.StringSerde.class);
    for (String argument : arguments) settings.put(argument.split("=")[0], argument.split("=")[1]);
    var streams = new KafkaStreams(builder.build(settings), settings);
    Runtime.getRuntime().addShutdownHook(new Thread(streams::close));
    streams.start();
  }
}
