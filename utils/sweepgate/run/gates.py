"""Which eval a curve runs, and the score that it must reach."""

from pathlib import Path

from sweepgate.config.master import Accuracy
from sweepgate.config.settings import Settings
from sweepgate.plan.curves import Curve


def accuracy_of(curve: Curve, settings: Settings, root: Path) -> Accuracy:
    """The config's eval. Where it states no threshold or tolerance, the settings' applies.

    The path of its own questions, if it has any, is taken from the checkout `root`.
    """
    accuracy = curve.accuracy or Accuracy()
    filled_in: dict[str, object] = {}
    if accuracy.data:
        filled_in["data"] = str(root / Path(accuracy.data).expanduser())
    if accuracy.threshold is None:
        filled_in["threshold"] = settings.accuracy.threshold(curve.model_prefix, accuracy.task)
    if accuracy.tolerance is None:
        filled_in["tolerance"] = settings.accuracy.tolerance
    return accuracy.model_copy(update=filled_in)
