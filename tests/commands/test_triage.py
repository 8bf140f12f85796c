"""`sweepgate triage`."""

from helpers import SETTINGS, cli


def test_the_command_takes_users_signatures_and_messy_logs(repo):
    repo.write({SETTINGS: "signatures: [{cause: fan, match: 'fan \\d stopped', retry: node}]"})
    repo.write({"a.log": b"\xff\n 10%\r\x1b[31mfan 2 stopped\x1b[0m\r\nHIP out of memory\n"})
    assert repo.cli("triage", "a.log").out == "a.log:2: fan (another node may help)\n  | fan 2 stopped\n"
    assert cli("triage", repo.path / "none.log").code == 2


def test_an_unknown_cause_is_shown_with_the_logs_tail(repo):
    repo.write({"a.log": "one\ntwo\n"})
    assert repo.cli("triage", "a.log").out == "a.log: unknown cause\n  | one\n  | two\n"
