"""The log of a server that survived one error and died of another."""

from shown_output.example import Example

_LOG = """\
WARNING 03-02 09:01:12 Connection reset by peer, retrying in 2 s
INFO 03-02 09:02:40 Loading weights took 71.3 seconds
ERROR 03-02 09:03:05 torch.OutOfMemoryError: HIP out of memory. Tried to allocate 4.00 GiB
RuntimeError: Engine core initialization failed. See root cause above.
"""


def prepare(example: Example) -> None:
    example.write({"server.log": _LOG})
