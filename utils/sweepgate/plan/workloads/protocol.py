"""What the rest of sweepgate may ask of a curve's traffic, without knowing which kind it is."""

from typing import TYPE_CHECKING, Protocol

from sweepgate.config.master import Scenario

if TYPE_CHECKING:
    from sweepgate.plan.curves import Curve


class Workload(Protocol):
    @property
    def scenario(self) -> Scenario:
        """The part of a config that such curves come from."""

    @property
    def name(self) -> str:
        """As ids and filters spell it, such as `8k1k`."""

    @property
    def max_model_len(self) -> int:
        """The context length that the server needs, or 0 to leave it to the model."""

    @property
    def shares_server(self) -> bool:
        """Whether one start of a server can serve several points."""

    @property
    def planned_seconds(self) -> int:
        """How long a point is meant to last, or 0 if it ends when its requests are done."""

    def script_variables(self) -> dict[str, object]:
        """What a launch script is told about this traffic."""

    def experiment_name(self, curve: "Curve", conc: int) -> str:
        """The short name of one point, which scripts put into the names of their files."""
