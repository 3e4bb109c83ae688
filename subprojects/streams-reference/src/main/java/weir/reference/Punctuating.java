package weir.reference;

import java.time.Duration;
import java.time.Instant;
import org.apache.kafka.streams.processor.Cancellable;
import org.apache.kafka.streams.processor.PunctuationType;
import org.apache.kafka.streams.processor.Punctuator;
import org.apache.kafka.streams.processor.api.Processor;
import org.apache.kafka.streams.processor.api.ProcessorContext;
import org.apache.kafka.streams.processor.api.Record;

/** Passes records on, and at each punctuation tells how many it has seen. It stops after twelve. */
final class Punctuating implements Processor<String, String, String, String> {
  private final PunctuationType clock;
  private final Duration interval;
  private final Instant start;
  private ProcessorContext<String, String> context;
  private Cancellable schedule;
  private int seen;
  private int calls;

  Punctuating(PunctuationType clock, Duration interval, Instant start) {
    this.clock = clock;
    this.interval = interval;
    this.start = start;
  }

  @Override
  public void init(ProcessorContext<String, String> context) {
    this.context = context;
    Punctuator tick =
        time -> {
          context.forward(new Record<>("tick", seen + "@" + time, time));
          if (++calls == 12) schedule.cancel();
        };
    schedule =
        start == null
            ? context.schedule(interval, clock, tick)
            : context.schedule(start, interval, clock, tick);
  }

  @Override
  public void process(Record<String, String> record) {
    ++seen;
    context.forward(record);
  }
}
