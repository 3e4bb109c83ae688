"""Avro, the Schema Registry, SQL sinks and trade-bars, against other people's software."""
