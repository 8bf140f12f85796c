"""Keeps jobs in Slurm's queue. Each is a batch job that runs sweepgate, and so the load client, on its first node."""

import secrets
import shlex
import sys
import time
from collections import deque
from contextlib import ExitStack
from dataclasses import dataclass, field

from sweepgate.base.files import write_json
from sweepgate.base.logs import log_lines
from sweepgate.base.process import clean_up_only, running
from sweepgate.base.slurm import SlurmError, ask, has_ended, job_state, wait_for_end
from sweepgate.launch.placement import seats
from sweepgate.plan.jobs import Job
from sweepgate.results.records import Failure
from sweepgate.run.context import Context
from sweepgate.run.triage import triage

_CLEAN_UP_SECONDS = 60


@dataclass
class _Submission:
    context: Context
    job: Job
    tries: int = 0
    avoid: tuple[str, ...] = ()
    not_before: float = 0
    stack: ExitStack = field(default_factory=ExitStack)
    id: str = ""
    shown: int = 0

    def submit(self) -> None:
        order, site = self.context.order, self.context.site(self.job)
        folder = self.context.folder.new_server_folder(f"slurm-{self.job.id}")
        self.log, name = folder / "slurm.log", f"sweepgate-{secrets.token_hex(8)}"
        jobs = [
            self.job,
            *(job for job in order.plan.jobs if job.curve.id == self.job.curve.id and job.id != self.job.id),
        ]
        write_json(folder / "order.json", order.model_copy(update={"plan": order.plan.with_jobs(jobs)}).as_data())
        places = seats(self.job.curve, order.runners.hardware_of(self.job.runner).gpus_per_node)
        words = [
            "sbatch",
            "--parsable",
            "--no-requeue",
            "--export=ALL",
            f"--nodes={len(places)}",
            "--ntasks-per-node=1",
        ]
        words += [*site.gres(max(seat.gpus for seat in places)), *site.sbatch_args]
        # Only the last --exclude counts, so it repeats the site's.
        excluded = [word.partition("=")[2] for word in site.sbatch_args if word.startswith("--exclude=")]
        words += [f"--exclude={','.join([*excluded, *self.avoid])}"] * bool(self.avoid)
        words += [f"--nodelist={nodes}"] if (nodes := order.options.nodes.get(self.job.curve.id)) else []
        words += [f"--job-name={name}", f"--chdir={folder}", "--output=slurm.log"]
        on_node = [sys.executable, "-Pm", "sweepgate.cli.on_node", str(folder / "order.json")]
        # In place before the job exists, so that not even `kill -9` leaves it in the queue. The name is ours alone.
        self.stack.callback(lambda: wait_for_end(self.id, _CLEAN_UP_SECONDS) if self.id else None)
        self.stack.enter_context(running(clean_up_only("scancel", f"--name={name}"), folder / "scancel.log"))
        self.id = ask(*words, f"--wrap=exec {shlex.join(on_node)}").partition(";")[0]
        self.context.progress.event(f"{self.job.id}: submitted as Slurm job {self.id}")

    def poll(self) -> tuple[str, str] | None:
        """Why the job ended and on which nodes, or None while it has not."""
        try:
            state, nodes = job_state(self.id)
        except SlurmError as error:
            return f"Slurm job {self.id} cannot be followed: {error}", ""
        for number, line in log_lines(self.log):
            if number > self.shown:
                self.shown = number
                self.context.progress.event(line)
        self.context.progress.status(f"{self.job.id}: Slurm job {self.id} is {state.lower()}")
        return (f"Slurm job {self.id} ended as {state}", nodes) if has_ended(state) else None

    def settle(self, ending: str, nodes: str = "") -> "_Submission | None":
        """Give each point a result, or return the submission that tries the rest again."""
        self.stack.close()
        context, folder, policy = self.context, self.context.folder, self.context.settings.retries
        diagnosis = triage([*log_lines(self.log), (0, ending)], context.settings.signatures)
        failure = Failure(
            phase="queue", message=ending, log=str(self.log.relative_to(folder.path)), diagnosis=diagnosis
        )
        results = {task: folder.result(task.id) for task in self.job.tasks}
        # A point that is tried again keeps its first failure until it has a new result.
        lost = [task for task, result in results.items() if not result]
        node_faults = [task for task, r in results.items() if r and r.failure and r.failure.diagnosis.retry == "node"]
        again = node_faults + (lost if diagnosis.retry != "no" else [])
        pinned = self.job.curve.id in context.order.options.nodes  # a repeat on another node would be no pair
        if self.tries >= policy.most or not self.id or (pinned and (node_faults or diagnosis.retry == "node")):
            again = []
        for task in (task for task in lost if task not in again):
            context.record(self.job, task, "failed", failure=failure)
        avoid = (*self.avoid, nodes) if nodes and (node_faults or diagnosis.retry == "node") else self.avoid
        if not again:
            return None
        retry = _Submission(context, self.job.keeping(again.__contains__), self.tries + 1, avoid)
        retry.not_before = time.monotonic() + policy.pause * (diagnosis.retry == "wait")
        context.progress.event(f"{self.job.id}: trying again" + (f", away from {','.join(avoid)}" if avoid else ""))
        return retry


def run_on_slurm(context: Context, jobs: list[Job]) -> None:
    waiting, active = deque(_Submission(context, job) for job in jobs), list[_Submission]()
    started = time.monotonic()
    with ExitStack() as stack:
        while waiting or active:
            while (
                waiting and len(active) < context.order.options.parallel and waiting[0].not_before <= time.monotonic()
            ):
                submission = waiting.popleft()
                submission.job = submission.job.keeping(
                    context.skip_beyond_memory(submission.job, list(submission.job.tasks)).__contains__
                )
                if not submission.job.tasks:
                    continue
                stack.push(submission.stack)
                try:
                    submission.submit()
                    active.append(submission)
                except SlurmError as error:
                    waiting.extend(filter(None, [submission.settle(str(error))]))
            time.sleep(min(0.2 + (time.monotonic() - started) / 100, 10))
            for submission in active[:]:
                if ending := submission.poll():
                    active.remove(submission)
                    waiting.extend(filter(None, [submission.settle(*ending)]))
