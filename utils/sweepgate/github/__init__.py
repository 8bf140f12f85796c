"""GitHub Actions: events, the REST API, outputs and comments. Workflows only wire these together.

Each step of `sweepgate github` starts in one module. In the order of a sweep:

    admit   admit.py      turns an event into a `Request`
    plan    planning.py   turns the request into a plan, a `Decision` and shards
    run     measuring.py  measures one job of the plan
    finish  finish.py     sets the status and writes the comment
    record  record.py     adds the results of a push to history

The step `bots`, in bots.py, has a workflow of its own.
"""
