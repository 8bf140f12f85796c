"""The plan: a commit and its jobs. It is stored as JSON and replays anywhere."""

from collections import defaultdict
from collections.abc import Callable, Collection, Iterable
from typing import Any, Literal

from sweepgate.changelog.entries import Entry
from sweepgate.config.model import Model
from sweepgate.config.values import Concurrency, RepoPath
from sweepgate.plan.curves import Curve, Slice

# What one job holds.
Split = Literal["curves", "points"]
# Who runs the benchmark: sweepgate, on the server of its own kind of script, of a hosted one or of a recipe; the script
# itself; or the runner's launcher. A plan says `script` until a dry run has found that the script can be hosted.
DriverName = Literal["sweepgate", "hosted", "recipe", "script", "launcher"]
# How a line of `Change.config` starts if it says that points are gone.
REMOVAL = "Remove "


class Point(Model):
    """One task of a job: a throughput measurement or an eval, at one concurrency."""

    id: str
    conc: Concurrency

    @property
    def is_eval(self) -> bool:
        return self.id.endswith("/eval")


class Job(Model):
    """Points and evals of one curve that run together, on one runner."""

    id: str
    config_key: str
    runner: str
    script: RepoPath | None = None
    driver: DriverName
    # Why sweepgate does not measure it. A dry run fills this in.
    driver_reason: str | None = None
    gpus: int
    points: tuple[Point, ...]
    evals: tuple[Point, ...] = ()
    curve: Curve
    # How long each point is timed for, if its script asks for another length than its config. A dry run fills this in.
    script_seconds: int | None = None
    # How long its server may take to start, if its recipe says so. A dry run fills this in.
    start_seconds: int | None = None
    # The image that its recipe may state, if an experiment has put another in the curve.
    config_image: str | None = None

    @property
    def timed_seconds(self) -> int:
        """Of each point. 0 if a point ends when its requests are done."""
        return self.script_seconds or self.curve.planned_seconds

    @property
    def tasks(self) -> tuple[Point, ...]:
        """All that the job must deliver a result for."""
        return self.points + self.evals

    def keeping(self, wanted: Callable[[Point], object]) -> "Job":
        """The same job with only the points and evals for which `wanted` is true."""
        points = tuple(point for point in self.points if wanted(point))
        evals = tuple(point for point in self.evals if wanted(point))
        return self.model_copy(update={"points": points, "evals": evals})


class CommandDiff(Model):
    """The variables, set-up steps and flags that a server's command loses and gains."""

    removed: tuple[str, ...]
    added: tuple[str, ...]
    # Empty if it holds for all of the config's points.
    points: tuple[str, ...] = ()

    def __str__(self) -> str:
        edits = []
        if self.removed:
            edits.append("drop " + ", ".join(self.removed))
        if self.added:
            edits.append("add " + ", ".join(self.added))
        text = "Server command: " + "; ".join(edits)
        if self.points:
            text += " for " + ", ".join(self.points)
        return text


class Change(Model):
    """What differs from the base for one config."""

    config_key: str
    # Sentences about the config itself.
    config: tuple[str, ...] = ()
    # The paths of its scripts and other files whose meaning changed.
    files: tuple[str, ...] = ()
    commands: tuple[CommandDiff, ...] = ()

    @property
    def only_removes(self) -> bool:
        """Whether points went and nothing else happened, so that there is nothing to measure."""
        if self.files:
            return False
        return all(line.startswith(REMOVAL) for line in self.config)

    def lines(self) -> list[str]:
        lines = list(self.config)
        for path in self.files:
            lines.append(f"Edit {path}")
        for diff in self.commands:
            lines.append(str(diff))
        return lines


class Estimate(Model):
    gpu_hours: float
    # How many points and evals it covers: those that history knows.
    points: int


class Plan(Model):
    version: int = 1
    commit: str | None = None
    # The work tree had edits that the commit lacks.
    dirty: bool = False
    base_commit: str | None = None
    # The pull request that `pr-link: auto` stands for.
    pr_link: str | None = None
    entries: tuple[Entry, ...] = ()
    changes: tuple[Change, ...] = ()
    estimate: Estimate | None = None
    jobs: tuple[Job, ...]

    def as_data(self) -> dict[str, Any]:
        """The plan as it is stored. Unlike other empty fields, `commit` and `script` are always there, if as null."""
        data: dict[str, Any] = {"version": self.version, "commit": None}
        data |= super().as_data()
        for job in data["jobs"]:
            job.setdefault("script", None)
        return data

    @property
    def tasks(self) -> list[Point]:
        tasks: list[Point] = []
        for job in self.jobs:
            tasks += job.tasks
        return tasks

    def with_jobs(self, jobs: Iterable[Job]) -> "Plan":
        """The same plan with those of `jobs` that have a task. The estimate goes, as it was made for other jobs."""
        with_tasks = tuple(job for job in jobs if job.tasks)
        return self.model_copy(update={"jobs": with_tasks, "estimate": None})


def make_jobs(
    throughput: list[Slice],
    evals: list[Slice],
    launch: Callable[[Curve], tuple[str | None, DriverName]],
) -> list[Job]:
    """One job per curve, however many entries list its points. `launch` gives a curve's script and driver."""
    curves: dict[str, Curve] = {}
    point_concs: dict[str, set[int]] = defaultdict(set)
    eval_concs: dict[str, set[int]] = defaultdict(set)
    for part in throughput:
        curves[part.curve.id] = part.curve
        point_concs[part.curve.id].update(part.concs)
    for part in evals:
        curves[part.curve.id] = part.curve
        eval_concs[part.curve.id].update(part.eval_concs or ())

    jobs = []
    for curve in curves.values():
        script, driver = launch(curve)
        job = Job(
            id=curve.id,
            config_key=curve.config_key,
            runner=curve.runner,
            script=script,
            driver=driver,
            gpus=curve.gpus,
            points=_tasks_at(point_concs[curve.id], curve.point_id),
            evals=_tasks_at(eval_concs[curve.id], curve.eval_id),
            curve=curve,
        )
        jobs.append(job)
    return jobs


def _tasks_at(concs: set[int], id_at: Callable[[int], str]) -> tuple[Point, ...]:
    tasks = []
    for conc in sorted(concs):
        tasks.append(Point(id=id_at(conc), conc=conc))
    return tuple(tasks)


def merge_jobs(jobs: Iterable[Job]) -> list[Job]:
    """Join the jobs of several selections.

    Jobs with one id become one job. Each point and eval stays in the first job that has it, and a job that is left
    with none is dropped.
    """
    merged: dict[str, Job] = {}
    seen_tasks: set[str] = set()
    for whole_job in jobs:
        job = whole_job.keeping(lambda task: task.id not in seen_tasks)
        for task in job.tasks:
            seen_tasks.add(task.id)
        if job.id in merged:
            job = _join(merged[job.id], job)
        merged[job.id] = job
    return [job for job in merged.values() if job.tasks]


def _join(earlier: Job, later: Job) -> Job:
    points = _by_conc(earlier.points + later.points)
    evals = _by_conc(earlier.evals + later.evals)
    return later.model_copy(update={"points": points, "evals": evals})


def _by_conc(tasks: tuple[Point, ...]) -> tuple[Point, ...]:
    return tuple(sorted(tasks, key=lambda task: task.conc))


def split_jobs(jobs: Iterable[Job], split: Split, one_point_scripts: Collection[str] = ()) -> list[Job]:
    """Give points a job each where `split` asks for it, or where they cannot share a server.

    `one_point_scripts` are the scripts that measure one concurrency each time they run.
    """
    parts = []
    for job in jobs:
        if split == "points" or _needs_job_per_point(job, one_point_scripts):
            parts += _job_per_point(job)
        else:
            parts.append(job)
    return parts


def _needs_job_per_point(job: Job, one_point_scripts: Collection[str]) -> bool:
    if not job.curve.workload.shares_server:
        return True
    if not job.curve.topology:  # a multi-node job keeps its nodes for all of its points
        return False
    is_kept_self_driven = job.curve.driver is not None
    return is_kept_self_driven or job.script in one_point_scripts


def _job_per_point(job: Job) -> list[Job]:
    """One job for each concurrency, named after its point. An eval stays with the point at its concurrency."""
    points = {point.conc: (point,) for point in job.points}
    evals = {point.conc: (point,) for point in job.evals}
    parts = []
    for conc in sorted(points.keys() | evals.keys()):
        fields = {
            "id": job.curve.point_id(conc),
            "points": points.get(conc, ()),
            "evals": evals.get(conc, ()),
        }
        parts.append(job.model_copy(update=fields))
    return parts
