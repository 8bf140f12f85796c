"""Ports that no other program, and no other sweepgate on this host, will use."""

import errno
import random
import socket
from collections.abc import Iterator
from contextlib import contextmanager

# Below the range from which Linux picks the local ports of outgoing connections.
_PORTS = range(20000, 30000)


@contextmanager
def reserved_port() -> Iterator[int]:
    """A free TCP port. Holding the UDP port of the same number is the lock, which no crash can leave behind."""
    for port in random.SystemRandom().sample(_PORTS, 500):
        with socket.socket(type=socket.SOCK_DGRAM) as lock:
            try:
                lock.bind(("127.0.0.1", port))
                with socket.socket() as trial:
                    trial.bind(("127.0.0.1", port))
            except OSError:
                continue
            yield port
            return
    raise OSError(errno.EADDRINUSE, f"no free port from {_PORTS.start} to {_PORTS.stop}")
