"""Keeps up to `--parallel` jobs in Slurm's queue, until each of their tasks has a result."""

import time
from collections import deque
from contextlib import ExitStack

from sweepgate.base.slurm import SlurmError
from sweepgate.plan.jobs import Job
from sweepgate.run.context import Context
from sweepgate.run.out_of_memory import skip_beyond_memory
from sweepgate.run.schedulers.slurm_submission import Ending, Submission

_SHORTEST_POLL_SECONDS = 0.2
_LONGEST_POLL_SECONDS = 10


def run_queue(context: Context, jobs: list[Job]) -> None:
    started = time.monotonic()
    with ExitStack() as clean_up:
        queue = _Queue(context, jobs, clean_up)
        while queue.waiting or queue.active:
            queue.fill()
            time.sleep(poll_interval(time.monotonic() - started))
            queue.poll()


def poll_interval(seconds_so_far: float) -> float:
    """A short run is noticed to end at once, and a long one does not burden Slurm's controller."""
    return min(_SHORTEST_POLL_SECONDS + seconds_so_far / 100, _LONGEST_POLL_SECONDS)


class _Queue:
    def __init__(self, context: Context, jobs: list[Job], clean_up: ExitStack) -> None:
        self.context = context
        # Closing it cancels whatever is still in Slurm's queue.
        self.clean_up = clean_up
        self.waiting = deque(Submission(context, job) for job in jobs)
        self.active: list[Submission] = []

    def fill(self) -> None:
        """Submit waiting jobs, in their order, while there is room."""
        while self._may_submit_next():
            self._submit(self.waiting.popleft())

    def poll(self) -> None:
        for submission in list(self.active):
            ending = submission.poll()
            if ending:
                self.active.remove(submission)
                self._finish(submission, ending)

    def _may_submit_next(self) -> bool:
        if not self.waiting or len(self.active) >= self.context.options.parallel:
            return False
        return self.waiting[0].not_before <= time.monotonic()

    def _submit(self, submission: Submission) -> None:
        # While this job waited, another job of its curve may have run out of memory.
        job = submission.job
        remaining = skip_beyond_memory(self.context, job, list(job.tasks))
        if not remaining:
            return
        submission.job = job.keeping(lambda task: task in remaining)

        self.clean_up.push(submission.clean_up)
        try:
            submission.submit()
        except SlurmError as error:
            self._finish(submission, Ending(str(error)))
        else:
            self.active.append(submission)

    def _finish(self, submission: Submission, ending: Ending) -> None:
        retry = submission.finish(ending)
        if retry:
            self.waiting.append(retry)
