"""Holds Weir against the real Kafka Streams."""
