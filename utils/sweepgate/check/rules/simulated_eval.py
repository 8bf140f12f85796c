"""An eval would run on a server that simulates speculative acceptance, and so would be skipped."""

from collections.abc import Iterator

from sweepgate.base.findings import Finding, InputError, Place
from sweepgate.check.subject import Subject
from sweepgate.plan.jobs import Job, Point

_RULE = "simulated-eval"


def findings(subject: Subject) -> Iterator[Finding]:
    for job in subject.jobs:
        simulation = _simulation_in_eval(subject, job)
        if job.script and simulation:
            yield _finding(job, simulation, Place(job.script, 1), "Leave that setting out when EVAL_ONLY is true.")

    for job, step in subject.recipe_steps:
        # For an eval, we only leave out the simulation that we asked for ourselves.
        if step.simulation and step.binding and step.binding.acceptance_length is None:
            yield _finding(job, step.simulation, subject.place(job), "Remove that setting.")


def _finding(job: Job, simulation: str, place: Place, remedy: str) -> Finding:
    message = f"`{job.curve.config_key}` simulates acceptance ({simulation}) for evals too, so none can run"
    finding = place.error(_RULE, message, remedy)
    # Without an `accuracy` of its own, a config gets an eval only in some sweeps.
    return finding if job.curve.accuracy else finding.as_warning()


def _simulation_in_eval(subject: Subject, job: Job) -> str | None:
    simulated = [step.task for step in subject.steps_of(job) if step.simulation]
    if not simulated:
        return None
    conc = simulated[-1].conc
    try:
        return subject.resolver.step(job, Point(id=job.curve.eval_id(conc), conc=conc)).simulation
    except InputError:
        return None  # a script that refuses evals runs none
