"""Warnings about a matrix that would waste GPUs or that GitHub would not run."""

import json
from collections.abc import Mapping

from sweepgate.base import limits
from sweepgate.base.findings import COMMAND_LINE, Finding, Place
from sweepgate.plan.curves import Slice

# How GitHub counts a job's output.
_BYTES_PER_CHARACTER = 2
_BYTES_PER_MB = 2**20


def duplicate_jobs(rows: list[Slice]) -> list[Finding]:
    """One warning for each search-space entry that lists a point that is listed already."""
    seen_points = set()
    warnings: dict[Place, Finding] = {}
    for row in rows:
        for conc in row.concs:
            point = row.curve.point_id(conc)
            if point in seen_points and row.place not in warnings:
                message = f"duplicate job: {point} is listed twice"
                warnings[row.place] = row.place.warning("duplicate-job", message, "Remove one.")
            seen_points.add(point)
    return list(warnings.values())


def github_limits(jobs_by_matrix: Mapping[str, int], output: object) -> list[Finding]:
    """Warnings about each matrix with too many jobs, and about an `output` that is too large as JSON."""
    messages = []
    for name, jobs in jobs_by_matrix.items():
        if jobs > limits.MATRIX_JOBS:
            messages.append(f"`{name}` has {jobs:,} jobs, and GitHub's limit for one matrix is {limits.MATRIX_JOBS}")

    text = json.dumps(output, separators=(",", ":"))
    size = len(text) * _BYTES_PER_CHARACTER
    if size > limits.OUTPUT_BYTES:
        megabytes = size / _BYTES_PER_MB
        messages.append(f"the output's size is {megabytes:.1f} MB as GitHub counts, and a job may output 1 MB")

    remedy = "Select less, or use sweepgate's workflows, which shard the plan."
    return [COMMAND_LINE.warning("github-limit", message, remedy) for message in messages]
