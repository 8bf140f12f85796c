"""An image or an overlay can move, so two runs of one commit could measure different software."""

import re
from collections.abc import Iterator

from sweepgate.base.findings import Finding
from sweepgate.check.subject import Subject

_MOVING_WORD = re.compile(r"(^|[-_.])(latest|nightly|main|master|dev|stable|edge)($|[-_.])")
_DATE_OR_HASH = re.compile(
    r"20\d\d-?\d\d-?\d\d|(?<![a-z0-9])(?=[a-f]*\d)[0-9a-f]{7,}|(?<![a-z\d.])v?\d+\.\d+|[-_][01]\d[0-3]\d\b"
)


def findings(subject: Subject) -> Iterator[Finding]:
    catalog = subject.project.catalog
    for key, config in catalog.configs.items():
        if can_move(config.image):
            message = f"{key}: the image `{config.image}` can move"
            yield catalog.place(key, "image").error("unpinned-source", message, "Use a version, a date or @sha256.")
    for _, step in subject.steps:
        for recording in step.recordings.values():
            for words, place in zip(recording.launch.setup, recording.setup_places, strict=True):
                if words[0] == "overlay" and not re.fullmatch("[0-9a-f]{40}", words[3]):
                    message = f"the overlay {words[1]} is at `{words[3]}`, which can move"
                    yield place.error("unpinned-source", message, "Use the commit's whole id.")


def can_move(image: str) -> bool:
    if image == "none" or image.startswith("/") or "sha256:" in image:
        return False
    tag = re.split("[/#]", image)[-1].partition(":")[2].lower() or "latest"
    return "latest" in tag or bool(_MOVING_WORD.search(tag) and not _DATE_OR_HASH.search(tag))
