"""Ports that no other program, and no other sweepgate on this host, will use."""

import errno
import random
import socket
from collections.abc import Iterator
from contextlib import contextmanager

# Below the range from which Linux picks the local ports of outgoing connections.
_PORTS = range(20000, 30000)
_ATTEMPTS = 500
_LOOPBACK = "127.0.0.1"


@contextmanager
def reserved_port() -> Iterator[int]:
    """A free TCP port, which no other sweepgate is given until the block ends.

    The TCP port must stay free for the server, which may take minutes to bind it. So the UDP port of the same
    number is held as the lock. Unlike a lock file, no crash can leave that behind.
    """
    for port in random.SystemRandom().sample(_PORTS, _ATTEMPTS):
        with socket.socket(type=socket.SOCK_DGRAM) as lock:
            try:
                lock.bind((_LOOPBACK, port))
                with socket.socket() as trial:
                    trial.bind((_LOOPBACK, port))
            except OSError:
                continue
            yield port
            return
    raise OSError(errno.EADDRINUSE, f"no free port from {_PORTS.start} to {_PORTS.stop}")
