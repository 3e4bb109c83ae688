package weir.reference;

import static org.apache.kafka.streams.processor.PunctuationType.STREAM_TIME;
import static org.apache.kafka.streams.processor.PunctuationType.WALL_CLOCK_TIME;

import java.time.Duration;
import java.time.Instant;
import java.util.ArrayList;
import java.util.List;
import java.util.Properties;
import java.util.function.Function;
import java.util.regex.Pattern;
import org.apache.kafka.common.serialization.Serdes;
import org.apache.kafka.streams.KeyValue;
import org.apache.kafka.streams.StreamsBuilder;
import org.apache.kafka.streams.StreamsConfig;
import org.apache.kafka.streams.Topology;
import org.apache.kafka.streams.TopologyConfig;
import org.apache.kafka.streams.kstream.*;
import org.apache.kafka.streams.processor.PunctuationType;
import org.apache.kafka.streams.processor.StateStore;
import org.apache.kafka.streams.processor.api.ContextualProcessor;
import org.apache.kafka.streams.processor.api.Record;
import org.apache.kafka.streams.state.KeyValueStore;
import org.apache.kafka.streams.state.Stores;

/** The topologies of tests/conformance/topologies, by the same names. */
final class Topologies {
  private final StreamsBuilder builder;
  private final String name;
  private final Duration size;
  private final Duration step;
  private final Duration grace;

  /** The words are: "case", the name, a seed, and three durations. */
  Topologies(String[] words, Properties settings) {
    var complete = new Properties();
    complete.putAll(settings);
    complete.put("bootstrap.servers", "unused:1");
    builder = new StreamsBuilder(new TopologyConfig(new StreamsConfig(complete)));
    name = words[1];
    size = Duration.ofMillis(Long.parseLong(words[3]));
    step = Duration.ofMillis(Long.parseLong(words[4]));
    grace = Duration.ofMillis(Long.parseLong(words[5]));
  }

  Topology build() {
    String[] parts = name.split("/");
    KStream<?, ?> result =
        switch (parts[0]) {
          case "stateless" -> stateless(parts[1]);
          case "punctuate" -> punctuate(parts[1]);
          case "aggregate" -> aggregate(parts[1]).toStream();
          case "cogroup" -> cogroup(parts[1]);
          case "table" -> table(parts[1]).toStream();
          case "join" -> join(parts[1]);
          default -> windowed(parts[0], parts[1]).toStream((key, value) -> show(key));
        };
    result.map((key, value) -> KeyValue.pair(text(key), text(value))).to("out");
    return builder.build();
  }

  private KStream<String, String> stateless(String kind) {
    if (kind.equals("pattern")) return builder.stream(Pattern.compile("left|ri.*"));
    KStream<String, String> in = left();
    return switch (kind) {
      case "filter" -> in.filter((key, value) -> isLow(value));
      case "filter-not" -> in.filterNot((key, value) -> isLow(value));
      case "map" -> in.map((key, value) -> KeyValue.pair(value, key));
      case "map-values" -> in.mapValues(Topologies::both);
      case "flat-map" ->
          in.flatMap((key, value) -> letters(value).stream().map(c -> KeyValue.pair(c, key)).toList());
      case "flat-map-values" -> in.flatMapValues(Topologies::letters);
      case "select-key" -> in.selectKey((key, value) -> value);
      case "merge" -> in.merge(right());
      case "branch" -> {
        var branches =
            in.split(Named.as("b"))
                .branch((key, value) -> isLow(value))
                .branch((key, value) -> isLow(key))
                .defaultBranch();
        yield branches.get("b1").mapValues(value -> both("first", value))
            .merge(branches.get("b2").mapValues(value -> both("second", value)))
            .merge(branches.get("b0").mapValues(value -> both("rest", value)));
      }
      case "peek" -> {
        var seen = new StringBuilder();
        in.foreach((key, value) -> seen.append(key));
        yield in.peek((key, value) -> seen.append(value)).mapValues(value -> seen.toString());
      }
      default -> throw new IllegalArgumentException(name);
    };
  }

  private KStream<String, String> punctuate(String kind) {
    PunctuationType clock = kind.startsWith("wall") ? WALL_CLOCK_TIME : STREAM_TIME;
    Instant start = kind.endsWith("aligned") ? Instant.EPOCH.plus(grace) : null;
    return left().process(() -> new Punctuating(clock, size, start));
  }

  private KTable<String, ?> aggregate(String kind) {
    return switch (kind) {
      case "count" -> left().groupByKey().count();
      case "reduce" -> left().groupByKey().reduce(Topologies::both);
      case "aggregate" -> left().groupByKey().aggregate(() -> "0", Topologies::add);
      case "group-by" -> left().groupBy((key, value) -> head(value)).aggregate(() -> "0", Topologies::add);
      case "erase" ->
          left().groupByKey().aggregate(() -> "0", (key, value, total) ->
              value.endsWith("0") ? null : add(key, value, total));
      case "throttle" ->
          left().groupByKey().aggregate(() -> "0", Topologies::add).suppress(limit());
      case "regroup-count" -> regrouped().count();
      case "regroup-reduce" -> regrouped().reduce(Topologies::both, (total, value) -> total + "-" + value);
      case "regroup-aggregate" ->
          regrouped().aggregate(() -> "0", Topologies::add, (key, value, total) -> total + "-" + value);
      case "regroup-mapped" ->
          rows("left")
              .groupBy((key, value) -> KeyValue.pair(foreignKey(value), value.endsWith("0") ? null : key + ":" + value))
              .aggregate(() -> "0", Topologies::add, (key, value, total) -> total + "-" + value);
      case "totals-regrouped" ->
          left().groupByKey().reduce(Topologies::both)
              .groupBy((key, total) -> KeyValue.pair("" + total.length(), key)).count();
      default -> throw new IllegalArgumentException(name);
    };
  }

  private KStream<String, String> cogroup(String kind) {
    var rights = kind.equals("rekeyed") ? right().groupBy((key, value) -> head(value)) : right().groupByKey();
    CogroupedKStream<String, String> groups =
        left().groupByKey().<String>cogroup(Topologies::add).cogroup(rights, (key, value, total) -> total + "*" + value);
    if (kind.equals("plain") || kind.equals("rekeyed")) return groups.aggregate(() -> "0").toStream();
    KTable<Windowed<String>, String> totals =
        switch (kind) {
          case "hopping" -> groups.windowedBy(TimeWindows.ofSizeAndGrace(size, grace).advanceBy(step)).aggregate(() -> "0");
          case "sliding" -> groups.windowedBy(SlidingWindows.ofTimeDifferenceAndGrace(size, grace)).aggregate(() -> "0");
          default ->
              groups.windowedBy(SessionWindows.ofInactivityGapAndGrace(size, grace))
                  .aggregate(() -> "0", (key, a, b) -> a + "|" + b);
        };
    return totals.toStream((key, value) -> show(key));
  }

  private KGroupedTable<String, String> regrouped() {
    return rows("left").groupBy((key, value) -> KeyValue.pair(foreignKey(value), value));
  }

  private KTable<String, ?> table(String kind) {
    Function<String, String> foreignKey = Topologies::foreignKey;
    return switch (kind) {
      case "source" -> rows("left");
      case "from-stream" -> left().selectKey((key, value) -> head(value)).toTable(Materialized.as("t"));
      case "filter" -> rows("left").filter((key, value) -> isLow(value));
      case "filter-not" -> rows("left").filterNot((key, value) -> isLow(value));
      case "map-values" -> rows("left").mapValues(Topologies::both);
      case "throttle" -> rows("left").suppress(limit());
      case "inner" -> rows("left").join(rows("right"), Topologies::both);
      case "left" -> rows("left").leftJoin(rows("right"), Topologies::both);
      case "outer" -> rows("left").outerJoin(rows("right"), Topologies::both);
      case "outer-regrouped" ->
          rows("left").outerJoin(rows("right"), Topologies::both)
              .groupBy((key, value) -> KeyValue.pair(head(value), value))
              .aggregate(() -> "0", Topologies::add, (key, value, total) -> total + "-" + value);
      case "derived", "derived-regrouped" -> {
        KTable<String, String> rows = rows("left");
        KTable<String, String> pairs =
            rows.filter((key, value) -> isLow(value), Materialized.as("low")).join(rows, Topologies::both);
        yield kind.equals("derived")
            ? pairs
            : pairs.groupBy((key, value) -> KeyValue.pair("all", value)).count();
      }
      case "versioned" -> versions("left", size.plus(grace));
      case "versioned-regrouped" ->
          versions("left", size.plus(grace))
              .groupBy((key, value) -> KeyValue.pair(foreignKey(value), value)).count();
      case "versioned-inner" ->
          versions("left", size.plus(grace)).join(versions("right", size.plus(grace)), Topologies::both);
      case "foreign-inner" -> rows("left").join(rows("right"), foreignKey, Topologies::both);
      case "foreign-left" -> rows("left").leftJoin(rows("right"), foreignKey, Topologies::both);
      default -> throw new IllegalArgumentException(name);
    };
  }

  private KStream<String, String> join(String kind) {
    JoinWindows window = JoinWindows.ofTimeDifferenceAndGrace(size, grace).after(step);
    ValueJoiner<String, String, String> both = Topologies::both;
    KeyValueMapper<String, String, String> foreignKey = (key, value) -> foreignKey(value);
    return switch (kind) {
      case "inner" -> left().join(right(), both, window);
      case "left" -> left().leftJoin(right(), both, window);
      case "outer" -> left().outerJoin(right(), both, window);
      case "table-inner" -> left().join(rows("right"), both);
      case "table-left" -> left().leftJoin(rows("right"), both);
      case "table-rekeyed" -> left().selectKey((key, value) -> head(value)).join(rows("right"), both);
      case "versioned-inner" -> left().join(versions("right", size.plus(grace)), both);
      case "versioned-left" -> left().leftJoin(versions("right", size.plus(grace)), both);
      case "grace-inner", "grace-left" -> {
        var keyed = left().filter((key, value) -> key != null);
        var rows = versions("right", Duration.ofHours(1));
        var later = Joined.with(Serdes.String(), Serdes.String(), Serdes.String(), "pairs", grace);
        yield kind.equals("grace-inner") ? keyed.join(rows, both, later) : keyed.leftJoin(rows, both, later);
      }
      case "global-inner" -> left().join(builder.globalTable("right"), foreignKey, both);
      case "global-fed" -> {
        builder.addGlobalStore(
            Stores.keyValueStoreBuilder(Stores.inMemoryKeyValueStore("rows"), Serdes.String(), Serdes.String()),
            "right", Consumed.with(Serdes.String(), Serdes.String()), Gather::new);
        yield left().process(LookUp::new);
      }
      case "global-left" -> left().leftJoin(builder.globalTable("right"), foreignKey, both);
      default -> throw new IllegalArgumentException(name);
    };
  }

  private KTable<Windowed<String>, ?> windowed(String shape, String kind) {
    var emit = kind.equals("final") ? EmitStrategy.onWindowClose() : EmitStrategy.onWindowUpdate();
    var input = kind.equals("reduce") ? left().filter((key, value) -> value != null) : left();
    KGroupedStream<String, String> grouped = input.groupByKey();
    if (shape.equals("session")) {
      var sessions =
          grouped.windowedBy(SessionWindows.ofInactivityGapAndGrace(size, grace)).emitStrategy(emit);
      return switch (kind) {
        case "count" -> sessions.count();
        case "reduce" -> sessions.reduce(Topologies::both);
        default ->
            sessions.aggregate(() -> "0", Topologies::add, (key, a, b) -> a + "|" + b, kept(kind));
      };
    }
    TimeWindows hopping = TimeWindows.ofSizeAndGrace(size, grace);
    var windows =
        switch (shape) {
          case "tumbling" -> grouped.windowedBy(hopping);
          case "hopping" -> grouped.windowedBy(hopping.advanceBy(step));
          case "sliding" -> grouped.windowedBy(SlidingWindows.ofTimeDifferenceAndGrace(size, grace));
          default -> throw new IllegalArgumentException(name);
        };
    return switch (kind) {
      case "count" -> windows.count();
      case "reduce" -> windows.reduce(Topologies::both);
      default -> windows.emitStrategy(emit).aggregate(() -> "0", Topologies::add, kept(kind));
    };
  }

  private static final class Gather extends ContextualProcessor<String, String, Void, Void> {
    @Override
    public void process(Record<String, String> record) {
      if (record.value() == null) return;
      KeyValueStore<String, String> rows = context().getStateStore("rows");
      String row = rows.get(head(record.value()));
      rows.put(head(record.value()), (row == null ? "" : row) + record.value());
    }
  }

  private static final class LookUp extends ContextualProcessor<String, String, String, String> {
    @Override
    public void process(Record<String, String> record) {
      if (record.value() == null) return;
      KeyValueStore<String, String> rows = context().getStateStore("rows");
      String key = foreignKey(record.value());
      context().forward(record.withValue(both(record.value(), key == null ? null : rows.get(key))));
    }
  }

  /** With its usual retention, a jump in time expires windows before they are emitted. */
  private static <S extends StateStore> Materialized<String, String, S> kept(String kind) {
    Materialized<String, String, S> store = Materialized.with(Serdes.String(), Serdes.String());
    return kind.equals("final") ? store.withRetention(Duration.ofHours(1)) : store;
  }

  private Suppressed<String> limit() {
    return Suppressed.untilTimeLimit(size, Suppressed.BufferConfig.unbounded());
  }

  private KStream<String, String> left() {
    return builder.stream("left");
  }

  private KStream<String, String> right() {
    return builder.stream("right");
  }

  private KTable<String, String> rows(String topic) {
    return builder.table(topic, Materialized.as(topic + "-rows"));
  }

  private KTable<String, String> versions(String topic, Duration history) {
    return builder.table(topic, Materialized.as(Stores.persistentVersionedKeyValueStore(topic + "-rows", history)));
  }

  private static String text(Object value) {
    return value == null ? null : value.toString();
  }

  private static String show(Windowed<String> key) {
    return key.key() + "@" + key.window().start() + "/" + key.window().end();
  }

  private static boolean isLow(String text) {
    return text != null && text.charAt(0) < 'c';
  }

  private static String head(String text) {
    return text == null ? null : text.substring(0, 1);
  }

  private static String foreignKey(String value) {
    return value == null || value.startsWith("d") ? null : head(value);
  }

  private static String both(String a, String b) {
    return a + "+" + b;
  }

  private static String add(String key, String value, String total) {
    return both(total, value);
  }

  private static List<String> letters(String text) {
    return text == null ? new ArrayList<>() : List.of(text.split(""));
  }
}
