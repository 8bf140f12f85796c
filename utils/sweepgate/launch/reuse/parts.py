"""Works out a step's reuse key. Each part has the name by which a dry run says that it has changed."""

import json
import os
import re
from functools import cache
from pathlib import Path

from sweepgate.config.master import Accuracy
from sweepgate.config.runners import Site
from sweepgate.launch.reach.curves import Reach
from sweepgate.launch.recording import Recording
from sweepgate.launch.replay import Replay
from sweepgate.launch.reuse.code import Code, CodeReader
from sweepgate.launch.reuse.host import (
    host_files,
    host_variables,
    listing_of,
    local_files,
    mounted_files,
    on_host,
    outside_paths_in,
)
from sweepgate.launch.reuse.key import IMAGE, OTHER_POINTS, ReuseKey, part_digest, part_of_file, tag_moves
from sweepgate.launch.reuse.undecided import DryRun
from sweepgate.launch.steps import Resolver, Step
from sweepgate.launch.unchanged.timeline import BENCHMARK, EVAL, INSTALL, REPLAY
from sweepgate.plan.jobs import Job
from sweepgate.plan.recipe import recipe

# Raise it with any change to our client, the replay's harness or the evals that can move a number.
METHOD_VERSION = 1

# A hosted script is held at the first three, and never comes to the last.
_HELD_FUNCTIONS = frozenset({BENCHMARK, EVAL, REPLAY})
_NOT_RUN_WHEN_HOSTED = _HELD_FUNCTIONS | {"append_lm_eval_summary"}
# A dry run has their real values, besides those of the point. Only a worker's first node is dry-run.
_OF_OUR_LIBRARY = {"BENCHMARKS_DIR", "ROLE", "NNODES", "TP", "EP_SIZE", "DP_ATTENTION", "PP_SIZE", "GPU_COUNT"}
_OF_A_HOSTED_SCRIPT = {"GITHUB_WORKSPACE", "RESULT_DIR"}
# A launcher serves many configs, and picks a job's branches by these.
_CHOOSE_BRANCHES = ("FRAMEWORK", "MODEL_PREFIX", "PRECISION", "SPEC_DECODING", "IS_AGENTIC", "IS_MULTINODE")
# The folders in these are too large to list.
_SEARCH_PATHS = ("LD_LIBRARY_PATH", "VIRTUAL_ENV", "CONDA_PREFIX")
# They hold the runner's name or the eval's threshold, and only label a result.
_LABELS = ("RESULT_FILENAME", "RECIPE_FINGERPRINT")
_POWER_DEMANDS = ("POWER", "REQUIRE_POWER")
_COMMIT_ID = re.compile(r"[0-9a-f]{7,64}")


class KeyMaker:
    def __init__(self, resolver: Resolver) -> None:
        assert resolver.tree
        self._resolver = resolver
        self._tree = resolver.tree
        self._reader = CodeReader(resolver.root, resolver.tree)
        # The steps of a plan mostly name the same folders.
        self._list_folder = cache(listing_of)

    def key_of(self, job: Job, step: Step, driver: str) -> ReuseKey:
        """`job` and `step` are settled, so the step has a client only if we measure it."""
        site = self._resolver.site(job)
        sites = self._resolver.runners.sites_of(job.runner, job.curve)
        texts = _texts_of(job, step, sites)
        code = self._code_of(job, step, sites, texts)
        of_host = self._variables_of_host(job, site, code)

        parts: dict[str, object] = {
            "the measuring method": [METHOD_VERSION, driver, self._harness_of(step), self._resolver.fresh_server],
            IMAGE: job.curve.image,
            "the model": [job.curve.model, self._model_files(job, step, site)],
            "the runner": [job.runner, self._resolver.runners.hardware_of(job.runner).as_data()],
            "the runner's launch settings": [site.backend, [_settings_of(each) for each in sites]],
            "the config": _config_of(job),
            "the concurrency": step.task.conc,
            "the host's variables": of_host,
            "a file outside the repository": self._files_of_host(step, site, code, texts, of_host),
        }
        if step.task.is_eval:
            parts["the eval"] = self._eval_of(job)
        else:
            parts["the traces"] = step.traces
        if step.launcher:
            parts["what the launcher reads"] = step.launcher.inputs
        # A result that was measured without them may have no power.
        parts["the demand for power"] = [name for name in _POWER_DEMANDS if step.variables.get(name) == "1"]
        if step.client:
            parts |= _recorded_parts(step)
        if other_points := self._other_points(job, step, sites):
            parts[OTHER_POINTS] = other_points
        for path, file_digest in sorted(code.digests.items()):
            parts[part_of_file(path)] = file_digest

        files = code.digests.keys() - code.written - self._tree.submodules.keys()
        ignored_files = files - self._tree.paths
        if step.variant:
            files.add(step.variant.partition(":")[0])  # only what it says for this step is in the key
        return ReuseKey(
            parts={name: part_digest(value) for name, value in parts.items() if value},
            for_driver=driver,
            has_moving_tag=tag_moves(job.curve.image),
            why_never=_why_never(step),
            files=tuple(sorted(files)),
            ignored_files=tuple(sorted(ignored_files)),
        )

    def _code_of(self, job: Job, step: Step, sites: list[Site], texts: list[str]) -> Code:
        recordings = list(step.recordings.values())
        named = self._reader.naming.in_words(texts, sites[0].workspace)
        named = named.union(*(recording.uses for recording in recordings))
        if not step.client:
            return self._reader.without_recording(self._reach_of(job, step, sites), named)

        given = _same_on_every_node(step, sites)
        hold = recordings[0].hold
        if hold:
            not_run = _NOT_RUN_WHEN_HOSTED | {INSTALL} if hold.skipped.install else _NOT_RUN_WHEN_HOSTED
            reach = self._reach_of(job, step, sites, not_run)
            dry_run = DryRun(given | _OF_A_HOSTED_SCRIPT, _HELD_FUNCTIONS, shows_written_files=True)
        else:
            reach = self._reach_of(job, step, sites)
            dry_run = DryRun(given | _OF_OUR_LIBRARY, frozenset({"serve"}), shows_written_files=False)
        return self._reader.beside_recordings(reach, recordings, dry_run, named)

    def _reach_of(self, job: Job, step: Step, sites: list[Site], not_run: frozenset[str] = frozenset()) -> Reach:
        known = _same_on_every_node(step, sites)
        given = {name: step.variables[name] for name in _CHOOSE_BRANCHES if name in known}
        return self._resolver.reaches.narrowed(job.curve, given, not_run)

    def _variables_of_host(self, job: Job, site: Site, code: Code) -> dict[str, str]:
        variables = host_variables(self._resolver.inherited_environment(job), code.words)
        # As in `docker run -e NAME`, which passes on the host's value.
        passed_on = {name: value for name, value in self._resolver.host.items() if name in site.docker_args}
        return variables | host_variables(passed_on, passed_on.keys())

    def _files_of_host(
        self, step: Step, site: Site, code: Code, texts: list[str], of_host: dict[str, str]
    ) -> dict[str, object]:
        served = [value for name, value in of_host.items() if name not in _SEARCH_PATHS]
        written = set(code.written)
        for launch in step.launches.values():
            served += launch.served_words
            written.update(launch.files or ())
        given_to_server = set(outside_paths_in("\n".join(served)))
        names = given_to_server | code.outside | set(outside_paths_in("\n".join(texts)))
        named_files = host_files(names - written, given_to_server, self._resolver.root, site, self._list_folder)
        return named_files | mounted_files(site, self._list_folder)

    def _other_points(self, job: Job, step: Step, sites: list[Site]) -> list[object] | None:
        """A multi-node script is told all concurrencies of its job, and may size its server for the highest.

        Steps that can only be measured together get the same value.
        """
        if not job.curve.workers:
            return None
        if not step.client:
            return [step.variables["CONC_LIST"], step.variables["EVAL_CONC"]]
        words = self._reader.without_recording(self._reach_of(job, step, sites)).words
        if words.isdisjoint(["CONC_LIST", "EVAL_CONC"]):
            return None
        return [step.variables["CONC_LIST"], [task.conc for task in job.evals]]

    def _harness_of(self, step: Step) -> str | None:
        if step.client and isinstance(step.client.load, Replay) and not step.task.is_eval:
            return self._resolver.harness
        return None

    def _model_files(self, job: Job, step: Step, site: Site) -> list[object]:
        """Of a model that is a path on this machine. One from the hub is known by its name alone."""
        files = []
        for name in (job.curve.model, step.variables.get("MODEL_PATH")):
            if name:
                files += local_files(on_host(name, self._resolver.root, site))
        # Our client runs on the host, whatever the back end is.
        tokenizer = step.client.load.tokenizer if step.client else None
        if tokenizer and os.path.isabs(tokenizer):
            files += local_files(Path(tokenizer))
        return files

    def _eval_of(self, job: Job) -> list[object]:
        """Without its gate, by which a reused score is judged again."""
        accuracy = job.curve.accuracy or Accuracy()
        asked = accuracy.model_dump(mode="json", exclude={"threshold", "tolerance", "conc"})
        if not accuracy.data:
            return [asked]
        return [asked, local_files(self._resolver.root / os.path.expanduser(accuracy.data))]


def _config_of(job: Job) -> dict[str, object]:
    """Its fields that have no part of their own."""
    fields = recipe(job.curve)
    for name in ("image", "model", "runner", "accuracy"):
        fields.pop(name, None)
    return fields


def _settings_of(site: Site) -> dict[str, object]:
    without_effect = {"backend", "overrides", "image_cache", "image_cache_days", "after"}
    return site.model_dump(mode="json", exclude=without_effect, exclude_defaults=True)


def _same_on_every_node(step: Step, sites: list[Site]) -> frozenset[str]:
    """The point's variables, less those that depend on which of the label's runners takes the job."""
    names = step.variables.keys() - {"RUNNER_NAME", *_LABELS}
    of_sites = [site.variables({"MODEL": ""}) for site in sites]
    return frozenset(name for name in names if len({variables.get(name) for variables in of_sites}) == 1)


def _texts_of(job: Job, step: Step, sites: list[Site]) -> list[str]:
    """All that may name a file, apart from the code."""
    texts = [*job.curve.variables.values()]
    for site in sites:
        texts += [
            *site.env.values(),
            *site.host_setup,
            *site.before,
            *site.preamble,
            *site.launcher,
            *site.docker_args,
            *site.srun_args,
        ]
    for recording in step.recordings.values():
        launch = recording.launch
        texts += [*launch.command, *launch.env.values(), *launch.setup_reads.values(), *recording.client]
        texts += (launch.files or {}).values()
        for words in (*launch.setup, *recording.setup_env):
            texts += words
    return texts


def _recorded_parts(step: Step) -> dict[str, str]:
    by_part: dict[str, dict[str, object]] = {}
    for role, recording in step.recordings.items():
        for name, value in _parts_of(recording).items():
            by_part.setdefault(name, {})[role] = value

    parts = {}
    for name, by_role in by_part.items():
        text = json.dumps(by_role, sort_keys=True)
        for label in _LABELS:
            if step.variables[label]:
                text = text.replace(step.variables[label], f"${label}")
        parts[name] = text
    return parts


def _parts_of(recording: Recording) -> dict[str, object]:
    launch = recording.launch
    return {
        "the server's command": launch.command,
        "the server's variables": [launch.env, launch.unset],
        "the set-up": [launch.setup, recording.setup_env, launch.setup_reads, launch.files, launch.unknown],
        "the client's options": recording.client,
    }


def _why_never(step: Step) -> str | None:
    for recording in step.recordings.values():
        for verb, *words in recording.launch.setup:
            if verb == "overlay" and not _COMMIT_ID.fullmatch(words[2]):
                return f"its overlay `{words[0]}` is at `{words[2]}`, which is no commit's id and can move"
            if verb == "image" and tag_moves(words[1]):
                return f"the image of its `{words[0]}` has no tag, or one that moves"
    return None
