"""The plan: a commit and its jobs. It is stored as JSON and replays anywhere."""

from collections.abc import Callable, Collection, Iterable
from typing import Any, Literal

from sweepgate.changelog.entries import Entry
from sweepgate.config.model import Model
from sweepgate.config.values import Concurrency, RepoPath
from sweepgate.plan.curves import Curve, Slice

Split = Literal["curves", "points"]
# Who runs the benchmark: sweepgate, the script itself, or the runner's launcher command.
DriverName = Literal["sweepgate", "script", "launcher"]


class Point(Model):
    id: str
    conc: Concurrency

    @property
    def is_eval(self) -> bool:
        return self.id.endswith("/eval")


class Job(Model):
    id: str
    config_key: str
    runner: str
    script: RepoPath | None = None
    driver: DriverName
    gpus: int
    points: tuple[Point, ...]
    evals: tuple[Point, ...] = ()
    curve: Curve

    @property
    def tasks(self) -> tuple[Point, ...]:
        """All that the job must deliver a result for."""
        return self.points + self.evals

    @property
    def places_itself(self) -> bool:
        """Its launcher or script gets its own nodes, so it is only started and followed from here."""
        return self.driver == "launcher" or (self.driver == "script" and bool(self.curve.workers))

    def keeping(self, wanted: Callable[[Point], object]) -> "Job":
        kept = {"points": tuple(filter(wanted, self.points)), "evals": tuple(filter(wanted, self.evals))}
        return self.model_copy(update=kept)


class CommandDiff(Model):
    removed: tuple[str, ...]
    added: tuple[str, ...]
    # Empty if it holds for all of the config's points.
    points: tuple[str, ...] = ()

    def __str__(self) -> str:
        edits = [f"{verb} {', '.join(parts)}" for verb, parts in (("drop", self.removed), ("add", self.added)) if parts]
        return f"Server command: {'; '.join(edits)}" + (f" for {', '.join(self.points)}" if self.points else "")


class Change(Model):
    """What differs from the base for one config."""

    config_key: str
    config: tuple[str, ...] = ()
    files: tuple[str, ...] = ()
    commands: tuple[CommandDiff, ...] = ()

    @property
    def only_removes(self) -> bool:
        return not self.files and all(line.startswith(REMOVAL) for line in self.config)

    def lines(self) -> list[str]:
        return [*self.config, *(f"Edit {path}" for path in self.files), *map(str, self.commands)]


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
        data: dict[str, Any] = {"version": self.version, "commit": None} | super().as_data()
        for job in data["jobs"]:
            job.setdefault("script", None)
        return data

    @property
    def tasks(self) -> list[Point]:
        return [task for job in self.jobs for task in job.tasks]

    def with_jobs(self, jobs: Iterable[Job]) -> "Plan":
        return self.model_copy(update={"jobs": tuple(job for job in jobs if job.tasks), "estimate": None})


def make_jobs(
    throughput: list[Slice], evals: list[Slice], launch: Callable[[Curve], tuple[str | None, DriverName]]
) -> list[Job]:
    """One job per curve, however many entries list its points."""
    curves = {part.curve.id: part.curve for part in (*throughput, *evals)}
    concs: dict[str, set[int]] = {name: set() for name in curves}
    eval_concs: dict[str, set[int]] = {name: set() for name in curves}
    for part in throughput:
        concs[part.curve.id].update(part.concs)
    for part in evals:
        eval_concs[part.curve.id].update(part.eval_concs or ())
    jobs = []
    for name, curve in curves.items():
        script, driver = launch(curve)
        points = tuple(Point(id=curve.point_id(conc), conc=conc) for conc in sorted(concs[name]))
        its_evals = tuple(Point(id=curve.eval_id(conc), conc=conc) for conc in sorted(eval_concs[name]))
        jobs.append(
            Job(
                id=name,
                config_key=curve.config_key,
                runner=curve.runner,
                script=script,
                driver=driver,
                gpus=curve.gpus,
                points=points,
                evals=its_evals,
                curve=curve,
            )
        )
    return jobs


def merge_jobs(jobs: Iterable[Job]) -> list[Job]:
    """Join the jobs of several selections, with each point and eval once."""
    merged: dict[str, Job] = {}
    seen: set[str] = set()
    for whole in jobs:
        job = whole.keeping(lambda task: task.id not in seen)
        seen.update(task.id for task in job.tasks)
        if earlier := merged.get(job.id):
            joined = {kind: getattr(earlier, kind) + getattr(job, kind) for kind in ("points", "evals")}
            job = job.model_copy(update={k: tuple(sorted(v, key=lambda task: task.conc)) for k, v in joined.items()})
        merged[job.id] = job
    return [job for job in merged.values() if job.tasks]


def split_jobs(jobs: Iterable[Job], split: Split, one_point_scripts: Collection[str] = ()) -> list[Job]:
    """Give points a job each where asked, or where they cannot share a server. An eval stays with its point."""
    parts = []
    for job in jobs:
        alone = job.curve.topology and (not job.curve.workload.shares_server or job.script in one_point_scripts)
        if split == "curves" and not alone:
            parts.append(job)
            continue
        points, evals = ({task.conc: (task,) for task in tasks} for tasks in (job.points, job.evals))
        for conc in sorted({*points, *evals}):
            update = {"id": job.curve.point_id(conc), "points": points.get(conc, ()), "evals": evals.get(conc, ())}
            parts.append(job.model_copy(update=update))
    return parts


REMOVAL = "Remove "
