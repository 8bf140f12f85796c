"""Secrets in every spelling, however they arrive, and all that must stay as it is."""

import base64
import html
import json
import shlex
from urllib.parse import quote, quote_plus

import pytest

from sweepgate.base.process import Command, running
from sweepgate.base.redaction import copy_without_secrets, redact, redact_data, secrets_in
from sweepgate.base.sides import Output
from sweepgate.config.values import refuse_unsafe_variables

AWKWARD = "Qx7/a+b \"c'd\\e&<é🚀=9Z"
TOKEN = "hf_Ab3dEf6hIj9kLm2nOp5qRs8tUv"
PEM = "-----BEGIN KEY-----\nMIIEvQIBADANBg/kqhkiG9w0B\nAQEFAASCBKcwgg+SjAgEAAoIB\nxy==\n-----END KEY-----\n"

SPELLINGS = {
    "plain": str,
    "JSON": json.dumps,
    "JSON in UTF-8": lambda text: json.dumps(text, ensure_ascii=False),
    "JSON in JSON": lambda text: json.dumps(json.dumps(text)),
    "Go's and PHP's JSON": lambda text: json.dumps(text).replace("/", "\\/").replace("&", "\\u0026"),
    "repr": repr,
    "repr of bytes": lambda text: repr(text.encode()),
    "URL": quote,
    "form": quote_plus,
    "URL in a URL": lambda text: quote(quote(text, safe="")),
    "HTML": html.escape,
    "shell": shlex.quote,
    "bash's trace": lambda text: text.replace("'", "'\\''"),
    "CRLF": lambda text: text.replace("\n", "\r\n"),
}


@pytest.mark.parametrize("secret", [AWKWARD, TOKEN, PEM.strip(), "abc\ndef\nghi"])
@pytest.mark.parametrize("spelling", SPELLINGS)
def test_a_secret_is_found_in_each_spelling(secret, spelling):
    spell = SPELLINGS[spelling]
    assert redact(spell(f"a {secret} z"), {"KEY": secret}) == spell("a NAME z").replace("NAME", "$KEY")


@pytest.mark.parametrize("user", ["a:", "ab:", "abc:"])
def test_a_secret_is_found_in_basic_authentication(user):
    header = base64.b64encode(f"{user}{TOKEN}".encode()).decode()
    before, after = redact(header, {"KEY": TOKEN}).split("$KEY")
    assert len(before) <= 6
    assert len(after) <= 4


def test_a_secret_that_was_cut_short_or_folded_is_found():
    assert redact(f"bad '{TOKEN[:14]}...", {"KEY": TOKEN}) == "bad '$KEY..."
    assert redact(f"│ {TOKEN[:15]} │\n│ {TOKEN[15:]} │", {"KEY": TOKEN}) == "│ $KEY │\n│ $KEY │"


def test_each_line_of_a_secret_is_found_behind_a_prefix():
    logged = "".join(f"[0] {line}\n" for line in PEM.splitlines()[1:3])
    assert redact(logged, {"KEY": PEM}) == "[0] $KEY\n[0] $KEY\n"


@pytest.mark.parametrize("order", [list, reversed])
def test_secrets_that_overlap_leave_nothing_of_each_other(order):
    secrets = dict(order([("SHORT", "abcdefgh"), ("LONG", "abcdefgh-ijkl"), ("LATE", "ijklmnop")]))
    assert redact("abcdefgh-ijkl abcdefgh abcdefgh-ijklmnop", secrets) == "$LONG $SHORT $LONG$LATE"


def test_ordinary_words_that_a_secret_shares_stay():
    text = "/home/actions-runner/work service_account 123456789012"
    assert redact(text, {"A": "/home/actions-runner/key", "B": "service_account:x123456789012"}) == text


@pytest.mark.parametrize(
    "name",
    ["NGC_KEY", "DB_PASSWD", "HF_TOKEN_2", "HF_TOKEN2", "ngc_key_1", "PGPASSWORD", "SMTP_PASS", "GPG_PASSPHRASE"],
)
def test_a_secret_is_known_by_a_less_usual_name(name):
    assert redact(f"refused {TOKEN}", secrets_in({name: TOKEN})) == f"refused ${name}"


@pytest.mark.parametrize("name", ["UCCL_CACHE_KEY", "MODEL_KEY", "RUN_KEY_2", "SSH_PUBLIC_KEY", "MONKEY", "BYPASS"])
def test_a_key_that_only_names_something_is_no_secret(name):
    assert secrets_in({name: "deepseek-r1-0528"}) == {}


def test_a_config_may_still_set_a_variable_that_is_not_surely_a_secret():
    assert refuse_unsafe_variables({"LOOKUP_KEY": "first-table"}) == {"LOOKUP_KEY": "first-table"}


def test_a_password_in_an_address_is_a_secret_and_a_number_is_none():
    environment = {"HTTPS_PROXY": "http://me:pa%24%24word1@proxy:80", "PRICE_PER_TOKEN": "0.000015", "A_PAT": "7" * 20}
    text = "http://me:pa%24%24word1@proxy pa$$word1 0.000015 " + "7" * 20
    assert redact(text, secrets_in(environment)) == "http://me:$HTTPS_PROXY@proxy $HTTPS_PROXY 0.000015 $A_PAT"


@pytest.mark.parametrize("secret", ['"abcdefgh', 'abcdefgh"', "abcdefgh\\", " abcdefgh\n"])
def test_json_stays_json(secret):
    redacted = redact(json.dumps([secret, "abcdefgh", 1.5]), {"KEY": secret})
    assert "abc" not in redacted
    assert json.loads(redacted)[2] == 1.5


def test_of_data_only_the_texts_change(monkeypatch):
    monkeypatch.setenv("DB_PASSWORD", "duration")
    data = {"duration": 1.5, "notes": [{"text": "a duration"}, None, True]}
    assert redact_data(data) == {"duration": 1.5, "notes": [{"text": "a $DB_PASSWORD"}, None, True]}


def test_a_secret_that_only_a_command_was_given_is_known_from_then_on(tmp_path):
    """A site's or a config's `env` is not in our own environment, and the server may quote it in a reply."""
    with running(Command(["true"], tmp_path, {"HF_ENDPOINT": "https://me:mirror-pass@hub"}), tmp_path / "log"):
        assert redact("cannot reach https://me:mirror-pass@hub") == "cannot reach https://me:$HF_ENDPOINT@hub"


def logged(tmp_path, chunks, secret):
    log = tmp_path / "server.log"
    log.unlink(missing_ok=True)
    output = Output(log, {"KEY": secret})
    for chunk in chunks:
        output.write(chunk.encode())
    output.flush()
    return log.read_text()


@pytest.mark.parametrize("secret", [AWKWARD, PEM.strip(), "abc\ndef\nghi"])
def test_a_log_loses_a_secret_that_comes_a_character_at_a_time(tmp_path, secret):
    assert logged(tmp_path, f"one {secret} two\nabc\n", secret) == "one $KEY two\nabc\n"


def test_a_log_loses_a_secret_where_an_endless_line_is_written_out(tmp_path):
    dots = "." * 2**20
    assert logged(tmp_path, [dots + TOKEN[:9], TOKEN[9:]], TOKEN).lstrip(".") == "$KEY"


@pytest.mark.parametrize("before_the_end", [5, 600, 610, 620])
def test_a_copy_loses_a_secret_that_lies_between_two_reads(tmp_path, monkeypatch, before_the_end):
    monkeypatch.setenv("HF_TOKEN", TOKEN)
    dots = "." * (2**20 - before_the_end)
    (tmp_path / "a").write_text(dots + TOKEN + dots)
    copy_without_secrets(tmp_path / "a", tmp_path / "b")
    assert (tmp_path / "b").read_text().split("$HF_TOKEN") == [dots, dots]


def test_a_binary_file_keeps_its_length(tmp_path, monkeypatch):
    monkeypatch.setenv("HF_TOKEN", TOKEN)
    (tmp_path / "a").write_bytes(b"\0\xff" + TOKEN.encode() + b"\x80")
    copy_without_secrets(tmp_path / "a", tmp_path / "b")
    assert (tmp_path / "b").read_bytes() == b"\0\xff" + b"*" * len(TOKEN) + b"\x80"
