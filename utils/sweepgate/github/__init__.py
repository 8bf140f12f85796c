"""GitHub Actions: events, the REST API, outputs and comments. Workflows only wire these together.

Each step of `sweepgate github` starts in one module. In the order of a sweep:

    admit   admit.py      turns an event into a `Request`
    plan    planning.py   turns the request into a plan, a `Decision` and shards
    run     measuring.py  measures one job of the plan
    finish  finish.py     sets the status and writes the comment
    record  record.py     adds the results of a push or a schedule to history

`/ci confirm` takes the same steps. sweep_state.py holds what it knows of the sweep before it, pairing.py plans its two
sides, paired_results.py gathers what they delivered, and confirmation.py says what follows from that.

The step `bots`, in bots.py, has a workflow of its own.
"""
