"""A schedule needs both its setting and its trigger."""

from helpers import with_trigger

SETTINGS = ".github/configs/sweepgate.yaml"


def test_a_schedule_without_its_trigger_is_found(repo):
    repo.cli("init")
    repo.commit({SETTINGS: "github:\n  schedule: { select: alpha }\n"})
    done = repo.cli("check")
    assert f"{SETTINGS}:2" in done.out + done.err
    assert "this schedule never runs" in done.out + done.err

    repo.commit(with_trigger(repo))
    done = repo.cli("check")
    assert "schedule" not in done.out + done.err
