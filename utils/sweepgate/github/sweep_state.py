"""What `/ci confirm` must know of a pull request's last sweep.

The step `admit` downloads no artifact, and artifacts expire. So `finish` keeps this in a hidden marker on the last line
of its own comment.
"""

import base64
import json
import re
import zlib
from collections import Counter
from typing import Literal

from sweepgate.base.findings import InputError, Place
from sweepgate.config.model import Model
from sweepgate.config.stored import from_stored, parse_json
from sweepgate.github.pulls import State
from sweepgate.verdict.comparison import Verdict

# The rest of the comment is for people. 600 open curves take about a third of this.
_LONGEST_ENCODING = 24_000
_LONGEST_JSON = 4 * 2**20
_NAME = "the record in the sweep's comment"

# A comment's last line, such as "<!-- sweepgate:state eJyrVkrOz83NLFGyUg== -->".
_MARKER = re.compile(r"\n<!-- sweepgate:state (?P<encoded>[A-Za-z0-9+/=]+) -->\s*\Z")


class CurveState(Model):
    """A curve that the sweep found `worse` or `inconclusive`."""

    id: str
    first_verdict: Verdict
    # As it stands after all confirmations.
    verdict: Verdict
    # open: `/ci confirm` reruns it. settled: a paired run has decided it. unpaired: the merge base has no counterpart.
    stage: Literal["open", "settled", "unpaired"] = "open"
    # The last run that delivered all of its pairs.
    paired_in: int | None = None
    # The concurrencies on which its first verdict rests, and those that were measured and had no baseline.
    concs: tuple[int, ...]
    untested_concs: tuple[int, ...] = ()
    # It was measured as a loss beyond the margin, though noise could explain that.
    suspected_loss: bool = False
    # An eval of its config passed, so its output makes sense even if no probe can show it.
    evaluated: bool = False

    @property
    def is_confirmed_worse(self) -> bool:
        return self.stage == "settled" and self.verdict == "worse"


class SweepState(Model):
    version: int = 1
    commit: str
    # The run that measured the sweep, and the one that wrote this, which may be a confirmation.
    sweep_run: int
    last_run: int
    # What the status would be without `fail-on-worse`, and how many results were delivered, in words.
    delivery: State
    summary: str
    # The sweep's own verdict, in one line.
    first_headline: str = ""
    curves: tuple[CurveState, ...] = ()
    # How many of the other curves have each verdict.
    others: dict[Verdict, int] = {}  # noqa: RUF012
    # A point that has a baseline was not delivered. No paired run of other points can make up for that.
    lost_a_working_point: bool = False
    # A gap or a doubt, outside the open curves, keeps the verdict from being `better` or `equivalent`.
    bars_good_news: bool = False

    @property
    def open_curves(self) -> list[CurveState]:
        return [curve for curve in self.curves if curve.stage == "open"]

    @property
    def tally(self) -> Counter[Verdict]:
        """How many curves have each verdict."""
        return Counter(self.others) + Counter(curve.verdict for curve in self.curves)

    @property
    def verdict(self) -> Verdict:
        """Of all curves together, by the order that `overall_verdict` gives to single changes."""
        tally = self.tally
        if tally["worse"] or self.lost_a_working_point:
            return "worse"
        if not tally:
            return "untested"
        if self.bars_good_news or any(curve.suspected_loss for curve in self.curves):
            return "inconclusive"
        if tally["better"]:
            return "better"
        return "inconclusive" if tally["inconclusive"] else "equivalent"

    def encoded(self) -> str:
        data = self.model_dump(mode="json", exclude_defaults=True) | {"version": self.version}
        text = json.dumps(data, separators=(",", ":"))
        return base64.b64encode(zlib.compress(text.encode(), level=9)).decode()

    @classmethod
    def decode(cls, encoded: str) -> "SweepState":
        """Raises InputError if it is damaged, or of a newer format."""
        try:
            content = zlib.decompressobj().decompress(base64.b64decode(encoded), _LONGEST_JSON)
        except (ValueError, zlib.error):
            raise InputError(Place(_NAME).error("schema", "it is damaged")) from None
        return from_stored(cls, parse_json(content, _NAME), Place(_NAME))


def state_marker(state: SweepState) -> str:
    """The last line of the comment, with the line break before it. It is empty if the state is too large."""
    encoded = state.encoded()
    if len(encoded) > _LONGEST_ENCODING:
        return ""
    return f"\n<!-- sweepgate:state {encoded} -->"


def state_in(markdown: str) -> SweepState | None:
    """The state in a comment that a bot wrote, or None if it has none. Raises InputError if it cannot be read."""
    marker = _MARKER.search(markdown)
    if not marker:
        return None
    return SweepState.decode(marker["encoded"])
