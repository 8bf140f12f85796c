"""What a launch script does for one point."""

import shlex

from sweepgate.config.model import Model


class Launch(Model):
    """Paths are relative to the repository."""

    command: tuple[str, ...]
    # What the script exports or changes, and what it unsets.
    env: dict[str, str] = {}  # noqa: RUF012
    unset: tuple[str, ...] = ()
    # Each step starts with its verb: overlay, runtime_patch or setup.
    setup: tuple[tuple[str, ...], ...] = ()
    # The variables that set-up functions name.
    setup_reads: dict[str, str] = {}  # noqa: RUF012

    def lines(self) -> list[str]:
        exports = [f"{name}={shlex.quote(value)}" for name, value in self.setup_reads.items()]
        exports += [f"export {name}={shlex.quote(value)}" for name, value in self.env.items()]
        return [
            *exports,
            *(f"unset {name}" for name in self.unset),
            *map(shlex.join, self.setup),
            shlex.join(self.command),
        ]
