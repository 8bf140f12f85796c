"""Reads the JSON of the demo's `sweepgate compare`, and fails unless it found the loss that the demo planted."""

import json
import sys

# One run a side on a busy machine can be `worse` by chance, but not by this much. The planted loss is several times it.
LEAST_TTFT_CHANGE = 1.0


def main() -> None:
    comparison = json.load(sys.stdin)
    if comparison["verdict"] != "worse":
        sys.exit(f"The demo failed: its verdict is {comparison['verdict']}, and should be worse.")

    for change in comparison["curves"]:
        if change["metric"] == "ttft" and change["verdict"] == "worse" and change["change"] >= LEAST_TTFT_CHANGE:
            ratio = 1 + change["change"]
            print(f"The verdict is worse, as it should be: the first token takes {ratio:.1f} times as long.")
            return
    sys.exit("The demo failed: the time to the first token should have at least doubled.")


if __name__ == "__main__":
    main()
