"""What a launch script does for one point."""

import shlex

from sweepgate.config.model import Model

# Stands for a word, a value or a file that depends on the node.
UNKNOWN = "<unknown>"


class Launch(Model):
    """A server's command, environment and set-up. Paths are relative to the repository."""

    command: tuple[str, ...]
    # What the script exports or changes, and what it unsets.
    env: dict[str, str] = {}  # noqa: RUF012
    unset: tuple[str, ...] = ()
    # Each step starts with its verb: overlay, runtime_patch or setup, or `side` for a process that stays running.
    # A recipe also has `image`, for such a process that does not run in the config's.
    setup: tuple[tuple[str, ...], ...] = ()
    # The variables that set-up functions name.
    setup_reads: dict[str, str] = {}  # noqa: RUF012
    # Of an unchanged script, by path: the files that it writes before the server starts.
    files: dict[str, str] | None = None
    # Of an unchanged script, in words: what it asks of the node, and a dry run cannot know.
    unknown: tuple[str, ...] | None = None

    @property
    def sides(self) -> list[tuple[str, ...]]:
        """The words of each side process, without the verb."""
        return [step[1:] for step in self.setup if step[0] == "side"]

    @property
    def served_words(self) -> list[str]:
        """All that the server and the side processes are given: their commands and the values of their variables."""
        words = [*self.command, *self.env.values()]
        for side in self.sides:
            words += side
        return words

    def lines(self) -> list[str]:
        """The launch as lines of shell. The server's command is the last."""
        lines = [f"# unknown until it runs: {' '.join(question.split())}" for question in self.unknown or ()]
        for name, value in self.setup_reads.items():
            lines.append(f"{name}={shlex.quote(value)}")
        for name, value in self.env.items():
            lines.append(f"export {name}={shlex.quote(value)}")
        for name in self.unset:
            lines.append(f"unset {name}")
        for step in self.setup:
            lines.append(shlex.join(step))
        for path, text in (self.files or {}).items():
            lines.append(f"printf %s {shlex.quote(text)} > {shlex.quote(path)}")
        lines.append(shlex.join(self.command))
        return lines
