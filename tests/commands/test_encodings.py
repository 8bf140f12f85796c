"""Changelogs that are not UTF-8, or not all of it."""

import pytest

from helpers import CHANGELOG, RUNNERS, entry


def entry_saying(key, description):
    """Unlike `entry`, this leaves the characters beyond ASCII unescaped."""
    return entry(key, text="TEXT").replace("TEXT", description)


@pytest.mark.parametrize(("description", "encoding"), [("更新镜像", "gbk"), ("It’s Müller’s image", "cp1252")])
def test_a_description_reaches_the_plan_as_it_was_typed(repo, description, encoding):
    changelog = repo.read(CHANGELOG) + entry_saying("beta", description)
    repo.branch({CHANGELOG: changelog.encode(encoding)})
    assert description in str(repo.cli("plan", "--format", "json").json)


def test_a_file_in_no_known_encoding_is_refused_by_name(repo):
    repo.write({RUNNERS: b"# \x81\xff\n" + repo.read(RUNNERS).encode()})
    done = repo.cli("plan", "alpha")
    assert (done.code, done.out) == (2, "")
    assert done.err.startswith(f"{RUNNERS}: error:")
    assert "Save it as UTF-8." in done.err


@pytest.mark.parametrize(
    ("older_description", "rule"),
    [
        # Read as cp1252, the dash becomes three other characters, so the older entry differs from the base's.
        ("Faster — again", "[changelog-rewrite]"),
        # The last byte of the closing quote has no meaning in cp1252.
        ("The “fast” path", "[encoding]"),
    ],
)
def test_a_cp1252_entry_appended_to_utf8_ones_is_refused(repo, older_description, rule):
    older = entry_saying("alpha", older_description).encode()
    repo.commit({CHANGELOG: older})
    repo.branch({CHANGELOG: older + entry_saying("beta", "café").encode("cp1252")})
    done = repo.cli("plan")
    assert (done.code, done.out) == (2, "")
    assert done.err.startswith(CHANGELOG)
    assert rule in done.err


@pytest.mark.parametrize(("word", "encoding"), [("café", "cp1252"), ("更新", "gbk")])
def test_log_add_writes_in_the_encoding_of_the_changelog_or_not_at_all(repo, word, encoding):
    changelog = repo.path / CHANGELOG
    before = entry_saying("alpha", word).encode(encoding)
    repo.commit({CHANGELOG: before})

    refused = repo.cli("log", "add", "beta", "-m", "Faster 🚀")
    assert refused.code == 2
    assert "Save it as UTF-8" in refused.err
    assert changelog.read_bytes() == before

    assert repo.cli("log", "add", "beta", "-m", word).code == 0
    assert changelog.read_bytes().startswith(before)
    assert changelog.read_bytes().decode(encoding).count(word) == 2
