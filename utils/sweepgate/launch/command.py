"""What a launch script does for one point."""

import shlex

from sweepgate.config.model import Model


class Launch(Model):
    """A server's command, environment and set-up. Paths are relative to the repository."""

    command: tuple[str, ...]
    # What the script exports or changes, and what it unsets.
    env: dict[str, str] = {}  # noqa: RUF012
    unset: tuple[str, ...] = ()
    # Each step starts with its verb: overlay, runtime_patch or setup.
    setup: tuple[tuple[str, ...], ...] = ()
    # The variables that set-up functions name.
    setup_reads: dict[str, str] = {}  # noqa: RUF012

    def lines(self) -> list[str]:
        """The launch as lines of shell. The server's command is the last."""
        lines = []
        for name, value in self.setup_reads.items():
            lines.append(f"{name}={shlex.quote(value)}")
        for name, value in self.env.items():
            lines.append(f"export {name}={shlex.quote(value)}")
        for name in self.unset:
            lines.append(f"unset {name}")
        for step in self.setup:
            lines.append(shlex.join(step))
        lines.append(shlex.join(self.command))
        return lines
