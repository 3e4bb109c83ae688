package weir.reference;

import java.time.Duration;
import java.util.Properties;
import org.apache.kafka.common.serialization.Serdes;
import org.apache.kafka.streams.KafkaStreams;
import org.apache.kafka.streams.KeyValue;
import org.apache.kafka.streams.StreamsBuilder;
import org.apache.kafka.streams.kstream.*;
import org.apache.kafka.streams.processor.api.ContextualProcessor;
import org.apache.kafka.streams.processor.api.Record;
import org.apache.kafka.streams.state.Stores;
import org.apache.kafka.streams.state.TimestampedKeyValueStoreWithHeaders;
import org.apache.kafka.streams.state.ValueTimestampHeaders;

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
    builder.addStateStore(
        Stores.timestampedKeyValueStoreWithHeadersBuilder(
            Stores.persistentTimestampedKeyValueStoreWithHeaders("last"), Serdes.String(), Serdes.String()));
    visits.process(Previous::new, "last").to("previous");
    run(builder, arguments);
  }

  /** Forwards each user's visit before this one, with its headers. */
  private static final class Previous extends ContextualProcessor<String, String, String, String> {
    @Override
    public void process(Record<String, String> visit) {
      TimestampedKeyValueStoreWithHeaders<String, String> last = context().getStateStore("last");
      ValueTimestampHeaders<String> before = last.get(visit.key());
      if (before != null) context().forward(visit.withValue(before.value()).withHeaders(before.headers()));
      last.put(visit.key(), ValueTimestampHeaders.make(visit.value(), visit.timestamp(), visit.headers()));
    }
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
