package weir.reference;

import com.google.gson.Gson;
import java.nio.charset.StandardCharsets;
import java.time.Duration;
import java.time.LocalDateTime;
import java.time.ZoneOffset;
import java.util.TreeSet;
import org.apache.kafka.common.serialization.Serde;
import org.apache.kafka.common.serialization.Serdes;
import org.apache.kafka.streams.KeyValue;
import org.apache.kafka.streams.StreamsBuilder;
import org.apache.kafka.streams.kstream.*;

/** What Weir's app page-stats does, in the DSL and with Gson. */
final class PageStats {
  private static final Gson GSON = new Gson();

  private record View(String pageName, String user, String date) {}

  private record PageWindow(String pageName, long timestamp) {}

  private static final class Stats {
    String pageName;
    long count;
    TreeSet<String> userSet = new TreeSet<>();

    Stats add(String page, String user) {
      pageName = page;
      ++count;
      userSet.add(user);
      return this;
    }
  }

  private PageStats() {}

  static void add(StreamsBuilder builder, String input, String output, Runnable onRecord) {
    var views =
        Consumed.with(Serdes.ByteArray(), json(View.class))
            .withTimestampExtractor(
                (record, highest) ->
                    LocalDateTime.parse(((View) record.value()).date()).toInstant(ZoneOffset.UTC).toEpochMilli());
    builder.stream(input, views)
        .map(
            (key, view) -> {
              onRecord.run();
              return KeyValue.pair(view.pageName(), view.user());
            })
        .groupByKey(Grouped.with("views", Serdes.String(), Serdes.String()))
        .windowedBy(
            TimeWindows.ofSizeAndGrace(Duration.ofMinutes(5), Duration.ofHours(24)).advanceBy(Duration.ofMinutes(1)))
        .aggregate(
            Stats::new,
            (page, user, stats) -> stats.add(page, user),
            Materialized.with(Serdes.String(), json(Stats.class)))
        .toStream((key, stats) -> new PageWindow(key.key(), key.window().start()))
        .to(output, Produced.with(json(PageWindow.class), json(Stats.class)));
  }

  private static <T> Serde<T> json(Class<T> type) {
    return Serdes.serdeFrom(
        (topic, value) -> value == null ? null : GSON.toJson(value).getBytes(StandardCharsets.UTF_8),
        (topic, bytes) -> bytes == null ? null : GSON.fromJson(new String(bytes, StandardCharsets.UTF_8), type));
  }
}
