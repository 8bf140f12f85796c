"""Reads `sweepgate run --format json`, and fails unless the server counted exactly the tokens that were drawn."""

import json
import sys

from sweepgate.measure.prompts import draw_lengths

results = json.load(sys.stdin)["results"]
points = [result for result in results if "load" in result]
assert len(points) >= 2
for point in points:
    load, curve = point["load"], point["curve"]
    inputs, outputs = draw_lengths(curve["isl"], curve["osl"], load["num_prompts"], 0.8)
    assert (load["server_input_lens"], load["output_lens"]) == (inputs, outputs)
    print(f"{point['id']}: exactly {sum(inputs)} prompt and {sum(outputs)} output tokens")
[score] = [result["accuracy"] for result in results if "accuracy" in result]
assert score["answered"] == score["asked"] > 0
print(f"lm-eval: {score['answered']} questions answered")
