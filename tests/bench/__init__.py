"""Measures Weir beside Kafka Streams and a bare librdkafka loop."""
