package weir.reference;

import java.util.List;
import java.util.Properties;
import java.util.Set;
import java.util.function.Function;
import java.util.stream.Collectors;
import org.apache.kafka.common.serialization.Serdes;
import org.apache.kafka.streams.KafkaStreams;
import org.apache.kafka.streams.StreamsBuilder;
import org.apache.kafka.streams.TaskMetadata;
import org.apache.kafka.streams.ThreadMetadata;
import org.apache.kafka.streams.errors.StreamsUncaughtExceptionHandler.StreamThreadExceptionResponse;
import org.apache.kafka.streams.kstream.Repartitioned;
import org.apache.kafka.streams.processor.api.Processor;
import org.apache.kafka.streams.processor.api.ProcessorContext;
import org.apache.kafka.streams.processor.api.Record;
import org.apache.kafka.streams.state.KeyValueStore;
import org.apache.kafka.streams.state.Stores;

/** The chaos tests' ledger. It takes settings as -XKEY=VALUE, and logs its tasks as Weir does. */
public final class Ledger {
  private interface Step {
    Record<String, String> apply(Record<String, String> record, long count);
  }

  public static void main(String[] arguments) throws InterruptedException {
    var settings = new Properties();
    settings.put("default.key.serde", Serdes.StringSerde.class);
    settings.put("default.value.serde", Serdes.StringSerde.class);
    for (String argument : arguments) {
      String[] pair = argument.substring(2).split("=", 2);
      settings.put(pair[0], pair[1]);
    }
    var builder = new StreamsBuilder();
    for (String name : List.of("payers", "payees")) {
      builder.addStateStore(
          Stores.keyValueStoreBuilder(Stores.persistentKeyValueStore(name), Serdes.String(), Serdes.Long()));
    }
    builder.<String, String>stream("payments")
        .process(() -> counting("payers", Ledger::debit), "payers")
        .repartition(Repartitioned.as("debits"))
        .process(() -> counting("payees", (debit, count) -> debit.withValue(debit.value() + " " + count)), "payees")
        .to("receipts");
    var streams = new KafkaStreams(builder.build(), settings);
    streams.setUncaughtExceptionHandler(error -> StreamThreadExceptionResponse.REPLACE_THREAD);
    streams.setStateListener((now, before) -> System.err.println("state: " + now.name().toLowerCase()));
    streams.start();
    for (String said = ""; ; Thread.sleep(200)) {
      String line =
          "tasks: active [%s], standby [%s]"
              .formatted(names(streams, ThreadMetadata::activeTasks), names(streams, ThreadMetadata::standbyTasks));
      if (!line.equals(said)) System.err.println(said = line);
    }
  }

  private static Record<String, String> debit(Record<String, String> payment, long count) {
    String[] idAndPayee = payment.value().split(" ");
    return payment.withKey(idAndPayee[1]).withValue(idAndPayee[0] + " " + count);
  }

  private static String names(KafkaStreams streams, Function<ThreadMetadata, Set<TaskMetadata>> role) {
    return streams.metadataForLocalThreads().stream()
        .flatMap(thread -> role.apply(thread).stream())
        .map(task -> task.taskId().toString())
        .sorted()
        .collect(Collectors.joining(" "));
  }

  private static Processor<String, String, String, String> counting(String storeName, Step step) {
    return new Processor<>() {
      private ProcessorContext<String, String> context;
      private KeyValueStore<String, Long> counts;

      @Override
      public void init(ProcessorContext<String, String> given) {
        context = given;
        counts = context.getStateStore(storeName);
      }

      @Override
      public void process(Record<String, String> record) {
        Long before = counts.get(record.key());
        long count = before == null ? 1 : before + 1;
        counts.put(record.key(), count);
        context.forward(step.apply(record, count));
      }
    };
  }
}
