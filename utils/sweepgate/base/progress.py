"""How a run tells its caller what it is doing. This base says nothing."""


class Progress:
    def event(self, text: str) -> None:
        """Something happened that is worth a line."""

    def status(self, text: str) -> None:
        """What is going on now. Called several times a second."""
