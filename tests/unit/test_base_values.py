"""Command-line values, findings and secrets."""

from argparse import ArgumentTypeError
from decimal import Decimal

import pytest

from sweepgate.base import arguments
from sweepgate.base.findings import COMMAND_LINE, InputError, Place, annotation, count, did_you_mean, each, faults_of
from sweepgate.base.redaction import is_secret, redact, secrets_in


@pytest.mark.parametrize(
    ("kind", "accepted", "refused"),
    [
        (arguments.positive, {"1": 1}, ["0", "-1", "1.0", ""]),
        (arguments.natural, {"0": 0}, ["-1"]),
        (arguments.concurrency, {"1": 1, "1000000": 10**6}, ["0", "1000001"]),
        (arguments.tokens, {"1": 1, "100000000": 10**8}, ["0", "100000001"]),
        (arguments.ratio, {"0": 0, "1": 1, ".8": 0.8}, ["-0.001", "1.001", "nan"]),
        (arguments.share, {"0.1": Decimal("0.1")}, ["1.001"]),
        (arguments.seconds, {"0.001": 0.001}, ["0", "inf", "nan"]),
        (arguments.setting, {"A=": ("A", ""), "A=b=c": ("A", "b=c")}, ["A"]),
        (arguments.lengths, {"8k1k": (8192, 1024), "8K_512": (8192, 512), "32_2k": (32, 2048)}, ["8k", "81k", "1_2x"]),
    ],
)
def test_values_on_either_side_of_their_bounds(kind, accepted, refused):
    for text, value in accepted.items():
        assert kind(text) == value
    for text in refused:
        with pytest.raises(ArgumentTypeError):
            kind(text)


def test_a_text_parser_raises_and_has_no_help():
    with pytest.raises(ValueError, match="unrecognized arguments: --help"):
        arguments.TextParser().parse_args(["--help"])


@pytest.mark.parametrize(
    ("finding", "printed", "workflow_command"),
    [
        (
            Place("a.yaml", 7).error("schema", "it is wrong", "Mend it."),
            "a.yaml:7: error: it is wrong [schema]\n  Mend it.",
            "::error file=a.yaml,line=7,title=schema::it is wrong. Mend it.",
        ),
        (
            Place("a.yaml").warning("limit", "it is large"),
            "a.yaml: warning: it is large [limit]",
            "::warning file=a.yaml,line=1,title=limit::it is large.",
        ),
        (COMMAND_LINE.error("usage", "no keys"), "error: no keys", "::error title=usage::no keys."),
    ],
)
def test_a_finding_for_the_terminal_and_for_github(finding, printed, workflow_command):
    assert str(finding) == printed
    assert annotation(finding) == workflow_command


def test_users_text_cannot_end_a_property_or_start_another_command():
    finding = Place("a,b:c%\n", 1).error("x:y", "5%, or\r\n::error::more")
    assert annotation(finding) == "::error file=a%2Cb%3Ac%25%0A,line=1,title=x%3Ay::5%25, or%0D%0A::error::more."


def test_each_goes_on_after_a_fault_and_reports_every_distinct_one():
    def halve(number):
        if number % 2:
            raise InputError(Place("f", number).error("odd", "odd"))
        return number // 2

    assert each(halve, [2, 8]) == [1, 4]
    assert faults_of(lambda: each(halve, [2])) == []
    assert [fault.line for fault in faults_of(lambda: each(halve, [3, 2, 1, 3]))] == [3, 1]


def test_a_suggestion_ignores_case_and_needs_a_close_choice():
    assert did_you_mean(" MTP ", ["none", "mtp"], "Look it up.") == "Did you mean `mtp`?"
    assert did_you_mean("eagle", ["none", "mtp"], "Look it up.") == "Look it up."


def test_only_one_is_singular():
    assert [count(number, "job") for number in (0, 1, 1024)] == ["0 jobs", "1 job", "1,024 jobs"]


@pytest.mark.parametrize(
    "name", ["TOKEN", "hf_token", "A_API_KEY", "APIKEY", "A_ACCESS_KEY", "PRIVATE_KEY", "A_SECRET", "SECRET_KEY"]
)
def test_a_secret_has_eight_characters_or_more_and_is_no_number(name):
    assert is_secret(name, "abcdefg8")
    assert not is_secret(name, "abcdef7")
    assert not is_secret(name, "123456789")


@pytest.mark.parametrize("name", ["MAX_TOKENS", "TOKEN_FILE", "COMPAT", "PATH", "CACHE_KEY"])
def test_a_name_must_end_with_a_whole_secret_word(name):
    assert not is_secret(name, "abcdefghij")


def test_every_occurrence_of_every_secret_is_replaced():
    secrets = secrets_in({"GH_PAT": "first-value", "DB_PASSWORD": "second-value", "MODEL": "third-value"})
    text = "first-value second-value third-value first-value"
    assert redact(text, secrets) == "$GH_PAT $DB_PASSWORD third-value $GH_PAT"
