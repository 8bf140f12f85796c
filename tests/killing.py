"""Kills one process of a run at a random moment, and checks that resuming the run mends it."""

import contextlib
import json
import random
import time

import psutil

from helpers import MASTER, SCRIPT, eventually, serving, small

# A part of the command line of the server, the load client, the keeper and sweepgate itself.
VICTIMS = ("scripted_server", "measure.worker", "base.keeper", "-m sweepgate")


def kill_and_resume(repo, output, seed):
    """The seed chooses the victim, and a moment some time after the run has stored 0, 1 or 2 results."""
    victim = VICTIMS[seed % len(VICTIMS)]
    results_before = seed // len(VICTIMS) % 3
    repo.write({MASTER: small("alpha", "tp: 1, conc-list: [1, 2, 4]"), SCRIPT: serving("--ttft 0.05")})

    with repo.spawn("run", "alpha", "--output", output) as run:
        eventually(lambda: output.exists() and len(_stored(output)) >= results_before)
        time.sleep(random.Random(seed).uniform(0, 0.4))
        eventually(lambda: _kill(run, victim) or run.poll() is not None)
        assert "Traceback" not in run.communicate()[1]

    kept = [result for result in _stored(output) if result["status"] == "ok"]
    code, results = repo.run("alpha", "--output", output, "--resume")
    assert (code, [result["status"] for result in results.values()]) == (0, ["ok"] * 3)
    for result in kept:
        assert results[result["id"]] == result
    assert [row["conc"] for row in json.loads((output / "agg_bmk.json").read_text())] == [1, 2, 4]
    assert not repo.strays()


def _stored(output):
    return [json.loads(path.read_text()) for path in output.glob("points/*/result.json")]


def _kill(run, victim):
    """Only the run and its descendants are looked at. Returns whether the victim was among them."""
    with contextlib.suppress(psutil.Error):
        sweepgate = psutil.Process(run.pid)
        for process in (sweepgate, *sweepgate.children(recursive=True)):
            if victim in " ".join(process.cmdline()):
                process.kill()
                return True
    return False
