package weir.reference;

import java.util.List;
import org.apache.kafka.clients.admin.AdminClientConfig;
import org.apache.kafka.clients.consumer.ConsumerConfig;
import org.apache.kafka.clients.producer.ProducerConfig;
import org.apache.kafka.common.config.ConfigDef;
import org.apache.kafka.streams.StreamsConfig;

/** Prints each key of Kafka Streams and its clients: the prefix, the name, the type and any default. */
public final class SettingKeys {
  private record Owner(String prefix, ConfigDef keys) {}

  public static void main(String[] arguments) {
    for (Owner owner :
        List.of(
            new Owner("", StreamsConfig.configDef()),
            new Owner("producer.", ProducerConfig.configDef()),
            new Owner("consumer.", ConsumerConfig.configDef()),
            new Owner("admin.", AdminClientConfig.configDef()))) {
      for (ConfigDef.ConfigKey key : owner.keys.configKeys().values()) {
        String value = key.hasDefault() ? ConfigDef.convertToString(key.defaultValue, key.type) : null;
        System.out.println(
            String.join("\t", owner.prefix, key.name, key.type.name(), value == null ? "null" : value));
      }
    }
  }
}
