"""Where a repository's workflows install sweepgate from."""

import json
from importlib import metadata

# It holds one line, which the action passes to pip.
SOURCE_FILE = ".github/actions/sweepgate/source.txt"


def installed_from() -> str:
    """Where pip can get this very sweepgate, or "" if that is not known.

    pip records it in `direct_url.json` when it installs from a URL or a folder.
    """
    try:
        record = metadata.distribution("sweepgate").read_text("direct_url.json")
    except metadata.PackageNotFoundError:
        return ""
    origin = json.loads(record or "{}")
    url = str(origin.get("url", ""))
    version_control = origin.get("vcs_info")
    if version_control:
        return f"{version_control['vcs']}+{url}@{version_control['commit_id']}"
    return url


def github_can_reach(source: str) -> bool:
    """False for a source that is not known, or that lies on this machine."""
    return bool(source) and "file:" not in source
