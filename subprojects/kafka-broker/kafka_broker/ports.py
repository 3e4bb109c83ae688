"""Loopback ports that nothing listens on."""

import random
import socket

HOST = "127.0.0.1"

# Below the kernel's ephemeral range, so that no outgoing connection takes the port of a broker
# that is down for a restart.
_CANDIDATES = range(20000, 32000)
_reservations: list[socket.socket] = []


def is_free(port: int) -> bool:
    with socket.socket() as listener:
        listener.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
        try:
            listener.bind((HOST, port))
        except OSError:
            return False
    return True


def _reserve(port: int) -> bool:
    """Linux gives an abstract name to one socket at a time, and frees it when its process ends."""
    reservation = socket.socket(socket.AF_UNIX)
    try:
        reservation.bind(f"\0kafka-broker-port-{port}")
    except OSError:
        reservation.close()
        return False
    _reservations.append(reservation)
    return True


def free_port() -> int:
    """A port that is free now, and that no process which still runs has been given."""
    while True:
        port = random.SystemRandom().choice(_CANDIDATES)
        if is_free(port) and _reserve(port):
            return port
