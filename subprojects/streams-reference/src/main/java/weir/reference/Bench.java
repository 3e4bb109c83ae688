package weir.reference;

import java.nio.ByteBuffer;
import java.util.Arrays;
import java.util.Properties;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.ThreadLocalRandom;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicBoolean;
import org.apache.kafka.clients.admin.Admin;
import org.apache.kafka.common.TopicPartition;
import org.apache.kafka.common.serialization.Serdes;
import org.apache.kafka.common.utils.Bytes;
import org.apache.kafka.streams.KafkaStreams;
import org.apache.kafka.streams.StreamsBuilder;
import org.apache.kafka.streams.StreamsConfig;
import org.apache.kafka.streams.TopologyConfig;
import org.apache.kafka.streams.kstream.*;
import org.apache.kafka.streams.processor.StateRestoreListener;
import org.apache.kafka.streams.state.BuiltInDslStoreSuppliers;
import org.apache.kafka.streams.state.KeyValueStore;

/**
 * Runs until it is killed. Its arguments are a workload, the input topic, "in_memory", "rocksdb" or
 * "bounded_rocksdb", and settings as KEY=VALUE. With warm.up=TOPIC it first works through that, as another application.
 */
public final class Bench {
  private Bench() {}

  public static void main(String[] arguments) throws Exception {
    Properties settings = tuned(arguments[2]);
    for (int i = 3; i < arguments.length; ++i) settings.put(arguments[i].split("=")[0], arguments[i].split("=")[1]);
    String job = arguments[0];
    if (settings.remove("warm.up") instanceof String topic) warmUp(job, topic, settings);

    var isFirst = new AtomicBoolean(true);
    Runnable announce =
        () -> {
          if (isFirst.get() && isFirst.getAndSet(false)) System.out.println("first record");
        };
    var streams = build(job, arguments[1], job.equals("page-stats") ? "pagestat-output" : "out", settings, announce);
    streams.setStateListener((now, before) -> System.out.println("state: " + now.name().toLowerCase()));
    streams.setGlobalStateRestoreListener(new RestoreAnnouncer());
    Runtime.getRuntime().addShutdownHook(new Thread(streams::close));
    streams.start();
  }

  private static void warmUp(String job, String topic, Properties real) throws Exception {
    var settings = (Properties) real.clone();
    String id = "warm-" + real.get("application.id");
    settings.put("application.id", id);
    try (var admin = Admin.create(settings);
        var streams = build(job, topic, "bare-changelog", settings, () -> {})) {
      var running = new CountDownLatch(1);
      streams.setStateListener((now, before) -> {
        if (now == KafkaStreams.State.RUNNING) running.countDown();
      });
      streams.start();
      running.await();
      // Until a commit interval and more has passed with no progress.
      for (long done = 0, before = -1; done == 0 || done != before; ) {
        TimeUnit.MILLISECONDS.sleep(1200);
        before = done;
        var offsets = admin.listConsumerGroupOffsets(id).partitionsToOffsetAndMetadata().get();
        done = offsets.values().stream().mapToLong(offset -> offset.offset()).sum();
      }
    }
    System.gc();
  }

  private static KafkaStreams build(String job, String input, String output, Properties settings, Runnable onRecord) {
    var builder = new StreamsBuilder(new TopologyConfig(new StreamsConfig(settings)));
    if (job.equals("page-stats")) {
      PageStats.add(builder, input, output, onRecord);
      return new KafkaStreams(builder.build(), settings);
    }
    KStream<byte[], byte[]> in = builder.<byte[], byte[]>stream(input).peek((key, value) -> onRecord.run());
    switch (job) {
      case "copy" -> in.to(output);
      case "count" ->
          in.groupByKey().count(Materialized.as("counts")).toStream().to(output, Produced.valueSerde(Serdes.Long()));
      case "update" ->
          in.groupByKey()
              .aggregate(Bench::newRow, Bench::counted, Materialized.as("rows"))
              .toStream()
              .mapValues(row -> Arrays.copyOf(row, 8))
              .to(output);
      case "join" -> {
        // Nothing reads its changes, so a cache would only cost.
        KTable<byte[], byte[]> rows =
            builder.<byte[], byte[]>stream("rows")
                .peek((key, value) -> onRecord.run())
                .toTable(Materialized.<byte[], byte[], KeyValueStore<Bytes, byte[]>>as("rows").withCachingDisabled());
        in.join(rows, Bench::halves).to(output);
      }
      default -> throw new IllegalArgumentException(job);
    }
    return new KafkaStreams(builder.build(), settings);
  }

  /** A count, and bytes that cannot be compressed. */
  private static byte[] newRow() {
    byte[] row = new byte[200];
    ThreadLocalRandom.current().nextBytes(row);
    return ByteBuffer.wrap(row).putLong(0).array();
  }

  private static byte[] counted(byte[] key, byte[] value, byte[] row) {
    return ByteBuffer.wrap(row.clone()).putLong(ByteBuffer.wrap(row).getLong() + 1).array();
  }

  private static byte[] halves(byte[] value, byte[] row) {
    byte[] result = row.clone();
    System.arraycopy(value, 0, result, 0, 32);
    return result;
  }

  private static Properties tuned(String store) {
    var settings = new Properties();
    settings.put("default.key.serde", Serdes.ByteArraySerde.class);
    settings.put("default.value.serde", Serdes.ByteArraySerde.class);
    settings.put("num.stream.threads", Runtime.getRuntime().availableProcessors());
    settings.put("commit.interval.ms", "1000");
    settings.put("statestore.cache.max.bytes", 512L << 20);
    settings.put("consumer.max.poll.records", 5000);
    settings.put("buffered.records.per.partition", 10_000);
    settings.put("producer.batch.size", 256 << 10);
    settings.put("producer.linger.ms", 10);
    if (store.equals("in_memory")) {
      settings.put("dsl.store.suppliers.class", BuiltInDslStoreSuppliers.InMemoryDslStoreSuppliers.class);
    }
    if (store.equals("bounded_rocksdb")) {
      settings.put("rocksdb.config.setter", BoundedRocksDb.class);
      settings.put("consumer.fetch.max.bytes", 4 << 20);
      // So that the next run need not wait for the last one's session.
      settings.put("consumer.group.instance.id", "bench");
    }
    return settings;
  }

  private static final class RestoreAnnouncer implements StateRestoreListener {
    @Override
    public void onRestoreStart(TopicPartition partition, String store, long start, long end) {
      System.out.println("tasks: restoring " + partition);
    }

    @Override
    public void onBatchRestored(TopicPartition partition, String store, long end, long count) {}

    @Override
    public void onRestoreEnd(TopicPartition partition, String store, long count) {}
  }
}
