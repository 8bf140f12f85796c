"""An image or an overlay can move, so two runs of one commit could measure different software."""

import re
from collections.abc import Iterator

from sweepgate.base.findings import Finding
from sweepgate.check.subject import Subject
from sweepgate.launch.placement import SERVER
from sweepgate.launch.recording import Recording
from sweepgate.launch.steps import Step
from sweepgate.plan.jobs import Job

_RULE = "unpinned-source"

# A word of a tag that is given to one build after another: `nightly`, `main-cu13` or `rocm_dev`, but not `devel`.
_MOVING_WORD = re.compile(r"(^|[-_.])(latest|nightly|main|master|dev|stable|edge)($|[-_.])")
# What ties such a tag to one build.
_ONE_BUILD = re.compile(
    r"""
      20\d\d-?\d\d-?\d\d                          # a date: nightly-20260723
    | (?<![a-z0-9]) (?=[a-f]*\d) [0-9a-f]{7,}     # a commit, which holds a digit: nightly-3f5a1e1
    | (?<![a-z\d.]) v?\d+\.\d+                    # a version: v0.5-dev, but not that of another thing: rocm7.2-dev
    | [-_] [01]\d [0-3]\d \b                      # a month and a day: dev-0723
    """,
    re.VERBOSE,
)
# What ends the registry or a folder in an image's name. Enroot writes `nvcr.io#nvidia/pytorch`.
_PATH_SEPARATOR = re.compile(r"[/#]")
_WHOLE_COMMIT_ID = re.compile(r"[0-9a-f]{40}")


def findings(subject: Subject) -> Iterator[Finding]:
    catalog = subject.project.catalog
    for key, config in catalog.configs.items():
        if can_move(config.image):
            message = f"{key}: the image `{config.image}` can move"
            yield catalog.place(key, "image").error(_RULE, message, "Use a version, a date or @sha256.")

    for job in subject.jobs:
        for recording in subject.recordings_of(job):
            yield from _unpinned_overlays(recording)
    for job, step in subject.recipe_steps:
        yield from _further_images(job, step)


def _further_images(job: Job, step: Step) -> Iterator[Finding]:
    """A recipe's router or service may have an image of its own."""
    assert step.binding
    for verb, name, *words in step.launches[SERVER].setup:
        if verb == "image" and can_move(words[0]):
            message = f"{job.config_key}: the image `{words[0]}` of its `{name}` can move"
            yield step.binding.recipe.place.error(_RULE, message, "Use a version, a date or @sha256.")


def can_move(image: str) -> bool:
    """Whether an image's name is likely to stand for another build tomorrow."""
    is_local_file = image.startswith("/")
    if image == "none" or is_local_file or "sha256:" in image:
        return False

    tag = _tag_of(image)
    if "latest" in tag:
        return True
    if _ONE_BUILD.search(tag):
        return False
    return _MOVING_WORD.search(tag) is not None


def _tag_of(image: str) -> str:
    """Only the last part of the name is looked at, because a registry may have a port: `host:5000/server`."""
    name_and_tag = _PATH_SEPARATOR.split(image)[-1]
    _, _, tag = name_and_tag.partition(":")
    return tag.lower() or "latest"


def _unpinned_overlays(recording: Recording) -> Iterator[Finding]:
    for words, place in zip(recording.launch.setup, recording.setup_places, strict=True):
        if words[0] != "overlay":
            continue
        name, _url, commit = words[1:4]
        if not _WHOLE_COMMIT_ID.fullmatch(commit):
            message = f"the overlay {name} is at `{commit}`, which can move"
            yield place.error(_RULE, message, "Use the commit's whole id.")
