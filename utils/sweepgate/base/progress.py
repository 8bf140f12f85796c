"""How a run tells its caller what it is doing."""


class Progress:
    """This class ignores every report. A caller that wants to show them overrides its methods."""

    def event(self, text: str) -> None:
        """Something happened that is worth a line."""

    def status(self, text: str) -> None:
        """What is going on now. Called several times a second."""
