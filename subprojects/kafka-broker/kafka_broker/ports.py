"""Loopback ports that nothing listens on."""

import random
import socket

HOST = "127.0.0.1"

# Below the kernel's ephemeral range, so that no outgoing connection takes the port of a broker
# that is down for a restart.
_CANDIDATES = range(20000, 32000)
_handed_out: set[int] = set()


def is_free(port: int) -> bool:
    with socket.socket() as listener:
        listener.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
        try:
            listener.bind((HOST, port))
        except OSError:
            return False
    return True


def free_port() -> int:
    """A port that is free now, and that this process has not been given before."""
    while True:
        port = random.SystemRandom().choice(_CANDIDATES)
        if port not in _handed_out and is_free(port):
            _handed_out.add(port)
            return port
