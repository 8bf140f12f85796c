"""The file with the draft: an entry for each label, from the launchers of its nodes."""

import re
from dataclasses import dataclass, field

from sweepgate.adopt.launchers.site import DraftedSite, as_item, draft_site, indented, scalar
from sweepgate.base.findings import InputError
from sweepgate.config.project import Project
from sweepgate.config.runners import Runners

DRAFT_NAME = "launch.draft.yaml"

_LAUNCHER = re.compile(r"runners/launch_(?P<site>\w[\w.+-]*)\.sh")
_HEADER = """\
# A draft, read from the text of runners/launch_*.sh. It has no effect while it is in this file.
# Settle each TODO, move it into {runners_file}, and try it with `sweepgate run KEY --dry-run`.
# With `launcher-for: all`, a label's launcher starts single-node jobs too, and its other settings are not needed.
"""
_OLDER_FORM = "# That file has its labels at the top level. Put them under `labels:` first.\n"


def launch_draft(project: Project) -> dict[str, bytes]:
    """The draft by its path, or nothing if there is no launcher that `launch` has yet to take the place of."""
    paths = {}
    for path in project.tree.listing("runners"):
        launcher = _LAUNCHER.fullmatch(path)
        if launcher:
            paths[launcher["site"]] = path
    if not paths:
        return {}
    try:
        runners = project.runners
    except InputError:  # `check` says what is wrong with it
        runners = Runners()

    sites_by_label = _sites_by_label(runners, paths)
    if not sites_by_label:
        return {}
    writer = _Writer({site: draft_site(path, project.tree.read(path) or b"") for site, path in paths.items()})
    lines = []
    # Labels of one site come first, so that each site is spelt out where it is easiest to read.
    for label in sorted(sites_by_label, key=lambda label: len(sites_by_label[label]) > 1):
        if label not in runners.labels:
            lines.append("# TODO: no label has a node of this launcher. Rename this entry, or drop it.")
        lines += writer.entry(label, sites_by_label[label])

    # InferenceX's reader of a file with clusters refuses our sections.
    target = project.settings_file if runners.clusters else project.runners_file
    header = _HEADER.format(runners_file=project.tree.in_repository(target))
    if runners.labels and "labels" not in project.document(project.runners_file).root:
        header += _OLDER_FORM
    text = header + "\n".join(["launch:", *indented(lines), ""])
    return {f"{project.config_folder}/{DRAFT_NAME}": text.encode()}


def _sites_by_label(runners: Runners, paths: dict[str, str]) -> dict[str, list[str]]:
    """For each label that has no entry yet. InferenceX takes a runner's name up to its first `_` for its site."""
    sites_by_label = {}
    used = set()
    for label in runners.labels:
        names = runners.nodes(label) or (label,)
        sites = list(dict.fromkeys(name.partition("_")[0] for name in names))
        used.update(sites)
        if label not in runners.launch and not runners.clusters_of(label):
            sites_by_label[label] = sites
    has_launcher = any(site in paths for sites in sites_by_label.values() for site in sites)
    if (runners.launch or runners.clusters) and not has_launcher:
        return {}
    for site in paths:
        if site not in used and site not in runners.launch:
            sites_by_label.setdefault(site, [site])
    return sites_by_label


@dataclass
class _Writer:
    """Spells a site out where it is first needed, and refers to it by a YAML anchor after that."""

    sites: dict[str, DraftedSite]
    anchors: dict[str, str] = field(default_factory=dict)

    def entry(self, label: str, names: list[str]) -> list[str]:
        lines = []
        for name in names:
            if name not in self.sites:
                lines.append(f"# TODO: {label} has nodes of {name}, and there is no runners/launch_{name}.sh.")
        known = [name for name in names if name in self.sites]
        if not known:
            return lines

        keeps_launcher = any(self.sites[name].keeps_launcher for name in known)
        if len(names) == 1 and not keeps_launcher:
            return self._site(scalar(label), known[0])

        body = ["launcher-for: all"] if keeps_launcher else []
        if len(names) == 1:
            body += self._site("<<", known[0])
        else:
            body.append("overrides:")
            for name in known:
                when = f"when: {{ node: [{scalar(name)}, {scalar(f'{name}_*')}] }}"
                body += indented(as_item([when, *self._site("<<", name)]))
        return [*lines, f"{scalar(label)}:", *indented(body)]

    def _site(self, key: str, name: str) -> list[str]:
        if name in self.anchors:
            return [f"{key}: *{self.anchors[name]}"]
        anchor = re.sub(r"[^\w-]", "_", name, flags=re.ASCII)
        self.anchors[name] = anchor
        return [f"{key}: &{anchor}", *indented(self.sites[name].lines)]
