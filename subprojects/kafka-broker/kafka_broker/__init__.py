"""Runs real Apache Kafka brokers on loopback, for development and tests."""

from kafka_broker.cluster import DIE_WITH_PARENT, Broker, Cluster
from kafka_broker.errors import BrokerError
from kafka_broker.java import java_command
from kafka_broker.ports import HOST, free_port
from kafka_broker.security import Security

__all__ = [
    "DIE_WITH_PARENT",
    "HOST",
    "Broker",
    "BrokerError",
    "Cluster",
    "Security",
    "free_port",
    "java_command",
]
