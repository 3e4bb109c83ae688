import java.util.Map;
import java.util.Set;
import org.apache.kafka.common.errors.PolicyViolationException;
import org.apache.kafka.server.policy.CreateTopicPolicy;

/** Takes only the topic settings that Amazon documents for MSK Serverless. */
public class FewSettings implements CreateTopicPolicy {
  private static final Set<String> ALLOWED =
      Set.of(
          "cleanup.policy",
          "compression.type",
          "max.message.bytes",
          "message.timestamp.difference.max.ms",
          "message.timestamp.type",
          "retention.bytes",
          "retention.ms");

  /** As an agent, its jar joins the broker's class path. */
  public static void premain(String arguments) {}

  @Override
  public void validate(RequestMetadata request) {
    if (!request.topic().startsWith("__") && !ALLOWED.containsAll(request.configs().keySet())) {
      throw new PolicyViolationException("a setting is not allowed");
    }
  }

  @Override
  public void configure(Map<String, ?> settings) {}

  @Override
  public void close() {}
}
