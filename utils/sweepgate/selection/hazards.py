"""Warnings about a matrix that would waste GPUs or that GitHub would not run."""

import json
from collections.abc import Mapping

from sweepgate.base import limits
from sweepgate.base.findings import COMMAND_LINE, Finding, Place
from sweepgate.plan.curves import Slice


def duplicate_jobs(rows: list[Slice]) -> list[Finding]:
    seen = set()
    findings: dict[Place, Finding] = {}
    for row in rows:
        for conc in row.concs:
            point = row.curve.point_id(conc)
            if point in seen:
                finding = row.place.warning("duplicate-job", f"duplicate job: {point} is listed twice", "Remove one.")
                findings.setdefault(row.place, finding)
            seen.add(point)
    return list(findings.values())


def github_limits(buckets: Mapping[str, int], output: object) -> list[Finding]:
    """`buckets` gives the number of jobs in each matrix."""
    remedy = "Select less, or use sweepgate's workflows, which shard the plan."
    messages = [
        f"`{name}` has {jobs:,} jobs, and GitHub's limit for one matrix is {limits.MATRIX_JOBS}"
        for name, jobs in buckets.items()
        if jobs > limits.MATRIX_JOBS
    ]
    # GitHub counts two bytes for each character.
    if (size := 2 * len(json.dumps(output, separators=(",", ":")))) > limits.OUTPUT_BYTES:
        messages.append(f"the output's size is {size / 2**20:.1f} MB as GitHub counts, and a job may output 1 MB")
    return [COMMAND_LINE.warning("github-limit", message, remedy) for message in messages]
