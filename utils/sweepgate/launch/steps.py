"""Works out a step for each point and eval: its variables, what its script would do, and its fingerprint."""

import os
from collections.abc import Callable, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from sweepgate.base.files import digest, file_digest
from sweepgate.base.findings import COMMAND_LINE, Finding, InputError
from sweepgate.config.runners import BackendName, Runners, Site
from sweepgate.config.tree import Tree, read_file
from sweepgate.launch.client import Client, client_for
from sweepgate.launch.command import Launch
from sweepgate.launch.launchers import launcher_files
from sweepgate.launch.placement import ROUTER, SERVER, has_router, instances_of
from sweepgate.launch.reach.curves import Reaches
from sweepgate.launch.reach.walk import files_used
from sweepgate.launch.recording import Recording, dry_run
from sweepgate.launch.replay import Replay
from sweepgate.launch.reuse.key import ReuseKey
from sweepgate.launch.scripts import missing_script
from sweepgate.launch.trace_files import checked_files
from sweepgate.launch.traces import LocalTraces, traces_named
from sweepgate.launch.variables import router_variables, script_variables, worker_variables
from sweepgate.plan.curves import Curve
from sweepgate.plan.jobs import Job, Point
from sweepgate.plan.recipe import recipe

if TYPE_CHECKING:
    from sweepgate.inferencex.recipes.reader import Recipes
    from sweepgate.inferencex.recipes.serving import Binding


class LauncherCall(NamedTuple):
    """How a recipe is handed to a launcher."""

    # Empty if the label has none.
    command: tuple[str, ...]
    # A digest of what the launcher reads: its own code, the cluster's record and the recipe.
    inputs: str


@dataclass(frozen=True)
class Step:
    """A point or an eval, with what its script would do for it."""

    task: Point
    variables: dict[str, str]
    # By role. Empty if the script is not dry-run, or its dry run tells nothing.
    recordings: dict[str, Recording]
    # None if the script measures by itself.
    client: Client | None
    # Covers the recipe, the script and the files it uses: equal fingerprints measure the same thing.
    fingerprint: str
    # By path: the hash of each of those files.
    files: dict[str, str]
    # Why the script must measure by itself, if that is for its dry run to say.
    why_self_driven: str | None = None
    # Those of `files` that are the traces to replay.
    traces: dict[str, str] = field(default_factory=dict)
    # None until its job's driver is settled.
    reuse_key: ReuseKey | None = None
    # Of a recipe: the variant that serves it, as `PATH[:SELECTOR]`.
    variant: str | None = None
    # Of one that we start: all that it takes, how long the start may last, and what the recipe says in vain.
    binding: "Binding | None" = None
    start_seconds: int | None = None
    unapplied: tuple[Finding, ...] = ()
    # Only for a recipe that goes to a launcher.
    launcher: LauncherCall | None = None

    @property
    def phase(self) -> str:
        """The phase of a job that this step's timings and failures are filed under."""
        return "eval" if self.task.is_eval else "measure"

    @property
    def our_client(self) -> Client:
        assert self.client, "only a recorded step is measured by our client"
        return self.client

    @property
    def simulation(self) -> str | None:
        """The setting by which the server, or any of its workers, simulates speculative acceptance."""
        for recording in self.recordings.values():
            if recording.simulation:
                return recording.simulation
        return None

    @property
    def refusal(self) -> str | None:
        """Why this step must not be run, though the rest of its job can be."""
        if not (self.task.is_eval and self.simulation):
            return None
        remedy = "remove that setting" if self.binding else "have the script leave that out when EVAL_ONLY is true"
        return f"an eval needs real acceptance, and the server simulates it ({self.simulation}); {remedy}"

    @property
    def may_install_harness(self) -> bool:
        """A hosted script that is spared the install does not."""
        hold = self.recordings[SERVER].hold if self.client and SERVER in self.recordings else None
        return not hold or not hold.skipped.install or bool(hold.skipped.tools)

    @property
    def launches(self) -> dict[str, Launch]:
        return {role: recording.launch for role, recording in self.recordings.items()}


@dataclass(frozen=True)
class Resolver:
    """Works out steps from the scripts of one checkout. A job's driver chooses which kind of step it needs."""

    root: Path
    runners: Runners
    # The environment that scripts will inherit.
    host: Mapping[str, str] = field(default_factory=dict)
    # Replaces the back end of every site.
    backend: BackendName | None = None
    # With it, fingerprints also cover the files that a script only names.
    tree: Tree | None = None
    # The settings' own harness for replays.
    harness: str | None = None
    # Whether every point is to get a server of its own.
    fresh_server: bool = False

    def step(self, job: Job, task: Point) -> Step:
        """The step of a script that sources the library, from a dry run in each of its roles."""
        self.require_script(job)
        # An eval runs on the server that timed the points, so it is told their concurrencies.
        concs = [other.conc for other in job.points or job.evals]
        variables = self.variables(job, task, concs)
        gpus_per_node = self.runners.hardware_of(job.runner).gpus_per_node
        host = self.inherited_environment(job)

        recordings = {}
        for role, role_variables in _variables_by_role(job.curve, gpus_per_node).items():
            recordings[role] = self.record(job, task, variables | role_variables, host)

        # Requests go to the last role: the router, if there is one.
        front = list(recordings.values())[-1]
        client = client_for(job.curve, task, front, self.root, variables)
        return self.make_step(job, task, variables, recordings, client)

    def unrecorded_step(self, job: Job, task: Point, concs: list[int]) -> Step:
        """The step of a job that cannot be dry-run. One run of its script is meant for all of `concs`."""
        variables = self.variables(job, task, concs)
        return self.make_step(job, task, variables, recordings={}, client=None)

    def unchanged_step(self, job: Job, task: Point) -> Step:
        """The step of a single-node script that sources InferenceX's library. It has a client if it can be hosted.

        A script that fails its dry run may still be sound, so that is no error.
        """
        # The parser of bash is slow to import, and `plan` seldom needs it.
        from sweepgate.launch.unchanged.recorder import record_unchanged
        from sweepgate.launch.unchanged.tracing import NotRecordedError

        script = self.require_script(job)
        step = self.unrecorded_step(job, task, [task.conc])
        try:
            recording = record_unchanged(self.root, script, step.variables, self.inherited_environment(job))
        except NotRecordedError as error:
            return replace(step, why_self_driven=str(error))

        step = replace(step, recordings={SERVER: recording}, why_self_driven=recording.why_not_hosted)
        if not recording.hold:
            return step
        try:
            return replace(step, client=client_for(job.curve, task, recording, self.root, step.variables))
        except InputError as error:
            return replace(step, why_self_driven=f"our client cannot take its options ({error.findings[0].message})")

    def all_steps(
        self,
        jobs: Sequence[Job],
        resolve: Callable[[Job, Point], Step] | None = None,
    ) -> list[list[Step | InputError]]:
        """For each job, the step of each of its tasks, or why it has none.

        `resolve` works out one step, by default with a dry run. Dry runs wait for bash, so they run side by side.
        """
        resolve_one = resolve or self.step

        def step_or_error(job: Job, task: Point) -> Step | InputError:
            try:
                return resolve_one(job, task)
            except InputError as error:
                return error

        futures_by_job = []
        with ThreadPoolExecutor(os.cpu_count()) as pool:
            for job in jobs:
                futures_by_job.append([pool.submit(step_or_error, job, task) for task in job.tasks])

        steps_by_job = []
        for futures in futures_by_job:
            steps_by_job.append([future.result() for future in futures])
        return steps_by_job

    def record(self, job: Job, task: Point, variables: dict[str, str], host: Mapping[str, str]) -> Recording:
        """Dry-run the job's script once."""
        script = self.require_script(job)
        try:
            return dry_run(self.root, script, variables, host)
        except InputError as error:
            findings = [_name_refused_point(finding, task) for finding in error.findings]
            raise InputError(*findings) from None

    def require_script(self, job: Job) -> str:
        if not job.script:
            raise InputError(missing_script(job.curve, self.runners, COMMAND_LINE))
        return job.script

    @cached_property
    def reaches(self) -> Reaches:
        assert self.tree
        return Reaches(self.tree, self.runners)

    @cached_property
    def launcher_code(self) -> str | None:
        """A digest of InferenceX's launcher, with the srt-slurm that it pins. Many steps share it."""
        from sweepgate.inferencex.layout.launcher import SUBMODULE, is_its_code

        if not self.tree:
            return None
        files = {path: file_digest(self.root / path) for path in self.tree.paths if is_its_code(path)}
        return digest([files, self.tree.submodules.get(SUBMODULE)])

    @cached_property
    def recipes(self) -> "Recipes":
        from sweepgate.inferencex.recipes.reader import Recipes  # here, so that scripts do not pay for it

        return Recipes(lambda path: read_file(self.root / path))

    def site(self, job: Job) -> Site:
        return self.runners.site_of(job.runner, self.backend, job.curve, self.host.get("RUNNER_NAME"))

    def variables(self, job: Job, task: Point, concs: list[int]) -> dict[str, str]:
        hardware = self.runners.hardware_of(job.runner)
        node = self.host.get("RUNNER_NAME") or "local"
        return self.site(job).variables(script_variables(job, task, concs, hardware, node))

    def inherited_environment(self, job: Job) -> Mapping[str, str]:
        """Docker does not pass the host's variables on to a container. pyxis does."""
        site = self.site(job)
        if site.backend == "docker":
            return {}
        if site.backend == "slurm" and site.container == "docker":
            return {}
        return self.host

    def make_step(
        self,
        job: Job,
        task: Point,
        variables: dict[str, str],
        recordings: dict[str, Recording],
        client: Client | None,
    ) -> Step:
        traces = self._hash_traces(job, task, client)
        files = self._hash_files(job, recordings) | traces
        recorded = {}
        for role, recording in recordings.items():
            recorded[role] = [recording.launch.as_data(), recording.client]
        site = self.site(job)
        identity = [recipe(job.curve), task.conc, recorded, files, site.identity()]
        if variables.get("REQUIRE_POWER") == "1" and job.curve.require_power:
            identity.append("require-power")  # so that a resumed run keeps no point without power
        if self.tree and not recordings:
            reach = self.reaches.of(job.curve)
            files |= {path: file_digest(self.root / path) for path in reach.recipes}
            identity += [[path, self.tree.submodules[path]] for path in sorted(reach.walk.submodules)]
        fingerprint = digest(identity)
        return Step(task, variables, recordings, client, fingerprint, files, traces=traces)

    def _hash_traces(self, job: Job, task: Point, client: Client | None) -> dict[str, str]:
        """Raises InputError for local traces that are missing or malformed, whoever will replay them."""
        traces = None
        if client and isinstance(client.load, Replay):
            traces = client.load.traces
        elif job.curve.workload.traces:
            traces = traces_named(job.curve.workload.traces, self.root)
        if task.is_eval or not isinstance(traces, LocalTraces):
            return {}
        return {file.shown: file.file_digest for file in checked_files(traces)}

    def _hash_files(self, job: Job, recordings: dict[str, Recording]) -> dict[str, str]:
        paths: set[str] = set()
        for recording in recordings.values():
            paths |= recording.uses
        if job.script and self.tree:
            paths |= files_used(job.script, self.tree)
        if self.tree and not recordings:
            paths |= launcher_files(job.curve, self.site(job), self.tree)
        return {path: file_digest(self.root / path) for path in paths}


def _variables_by_role(curve: Curve, gpus_per_node: int | None) -> dict[str, dict[str, str]]:
    """The roles in which the script is dry-run, each with the variables that it gets on top of the point's."""
    if not curve.workers:
        return {SERVER: {}}
    variables = {}
    for instance in instances_of(curve, gpus_per_node):
        if instance.node_rank == 0:
            variables[instance.role] = worker_variables(curve, instance)
    if has_router(curve):
        variables[ROUTER] = router_variables(curve) | {"METRICS_PORT": "$METRICS_PORT"}
    return variables


def _name_refused_point(finding: Finding, task: Point) -> Finding:
    """A guard refuses one point, so its finding says which. Any other fault is the script's own."""
    if finding.rule != "guard":
        return finding
    return replace(finding, message=f"{task.id}: {finding.message}")
