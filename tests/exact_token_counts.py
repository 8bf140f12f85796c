"""Reads `sweepgate run --format json`, and fails unless the server counted exactly the tokens that were drawn."""

import json
import sys

from sweepgate.measure.prompts import draw_lengths


def check_point(point):
    load = point["load"]
    curve = point["curve"]
    input_lengths, output_lengths = draw_lengths(curve["isl"], curve["osl"], load["num_prompts"], ratio=0.8)
    assert load["server_input_lens"] == input_lengths
    assert load["output_lens"] == output_lengths
    print(f"{point['id']}: exactly {sum(input_lengths)} prompt and {sum(output_lengths)} output tokens")


def check_score(score):
    assert score["answered"] == score["asked"] > 0
    print(f"lm-eval: {score['answered']} questions answered")


def main():
    results = json.load(sys.stdin)["results"]
    points = [result for result in results if "load" in result]
    assert len(points) >= 2
    for point in points:
        check_point(point)

    [score] = [result["accuracy"] for result in results if "accuracy" in result]
    check_score(score)


if __name__ == "__main__":
    main()
