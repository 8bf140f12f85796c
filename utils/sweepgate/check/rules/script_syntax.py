"""A script does not parse, or fails in a dry run."""

import re
import subprocess
from collections.abc import Iterator

from sweepgate.base.findings import Finding, Place
from sweepgate.check.subject import Subject


def findings(subject: Subject) -> Iterator[Finding]:
    launch_scripts = {job.script for job in subject.jobs if job.script}
    others = {path for path in subject.project.tree.paths if re.fullmatch(r"benchmarks/(?!.*deprecated/).*\.sh", path)}
    unparsed = set()
    for path in sorted(launch_scripts | others):
        if fault := _parse(path, subject):
            unparsed.add(path)
            yield fault
    yield from (fault for fault in subject.dry_run_faults("script-syntax") if fault.file not in unparsed)


def _parse(path: str, subject: Subject) -> Finding | None:
    source = (subject.root / path).read_bytes()
    if b"\r\n" in source or source.startswith((b"\xef\xbb\xbf", b"\xff\xfe")):
        message = f"bash cannot run {path}: it has Windows line ends or a byte-order mark"
        return Place(path, 1).error("script-syntax", message, "Save it as plain UTF-8 with LF line ends.")
    parsed = subprocess.run(["bash", "-O", "extglob", "-n"], input=source, capture_output=True)
    if not parsed.returncode:
        return None
    match = re.search(r"line (\d+): (.*)", said := parsed.stderr.decode(errors="replace"))
    place, cause = (Place(path, int(match[1])), match[2]) if match else (Place(path, 1), said.strip())
    return place.error("script-syntax", f"{path} does not parse: {cause}", "Look for an unclosed quote or block here.")
