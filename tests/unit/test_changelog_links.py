"""Working out an entry's link, and writing it into the file."""

import pytest

from helpers import CHANGELOG, entry
from sweepgate.base.git import Git
from sweepgate.changelog.entries import read_entries
from sweepgate.changelog.links import link_for, link_of, set_links
from sweepgate.config.project import Project
from sweepgate.config.tree import Tree


def project_with(folder, changelog):
    (folder / CHANGELOG).write_bytes(changelog.encode())
    return Project(Tree(Git(folder)))


def test_a_link_is_read_even_from_an_invalid_entry(tmp_path):
    project = project_with(tmp_path, "- pr-link: ' a '\n- pr_link: b\n- pr-link:\n- just text\n")
    assert [link_of(written) for written in read_entries(project)] == ["a", "b", "", ""]


def test_the_newest_link_gives_the_address_before_the_remote_does(empty_repo):
    empty_repo.git("remote", "add", "origin", "https://github.com/fork/r")
    older = entry("a", link="https://github.com/old/name/pull/1")
    newer = entry("a", link="https://git.example.org:8443/o/r/pull/XXX")
    project = project_with(empty_repo.path, older + newer + entry("a", link="auto"))

    assert link_for(project, 12) == "https://git.example.org:8443/o/r/pull/12"
    assert link_for(project, None) == "auto"


@pytest.mark.parametrize(
    ("remote", "link"),
    [
        ("git@github.com:o/r.git", "https://github.com/o/r/pull/12"),
        ("https://github.com/o/r.js/", "https://github.com/o/r.js/pull/12"),
        ("https://example.org/o/r.git", "auto"),
    ],
)
def test_without_an_earlier_link_the_remote_gives_the_address(empty_repo, remote, link):
    empty_repo.git("remote", "add", "origin", remote)
    assert link_for(project_with(empty_repo.path, ""), 12) == link


@pytest.mark.parametrize(
    ("before", "after"),
    [
        ("- pr-link:\n", "- pr-link: NEW\n"),
        ("- pr-link: # to do\n", "- pr-link: NEW # to do\n"),
        ("- pr-link: to be added  # soon\n", "- pr-link: NEW  # soon\n"),
        ("- pr-link: pull/1#top\r\n", "- pr-link: NEW\r\n"),
        ("- pr_link: 'a, # b'\n", "- pr_link: NEW\n"),
        ('- {"pr-link": "a, b", description: x}\n', '- {"pr-link": NEW, description: x}\n'),
        ("- {description: x, pr-link: a}\n", "- {description: x, pr-link: NEW}\n"),
        ("- a: 1\n  b:\n  - 2\n", "- a: 1\n  pr-link: NEW\n  b:\n  - 2\n"),
    ],
)
def test_only_the_link_is_written(tmp_path, before, after):
    project = project_with(tmp_path, before)
    entries = read_entries(project)
    assert set_links(project, entries, "NEW") == entries
    assert (tmp_path / CHANGELOG).read_bytes() == after.encode()


@pytest.mark.parametrize("text", ["- pr-link:\n    on the next line\n", "- {a: 1, b: 2}\n"])
def test_an_entry_that_the_edit_would_damage_is_left_alone(tmp_path, text):
    project = project_with(tmp_path, text)
    assert set_links(project, read_entries(project), "NEW") == []
    assert (tmp_path / CHANGELOG).read_text() == text


def test_an_inserted_line_does_not_upset_the_entries_below(tmp_path):
    project = project_with(tmp_path, "- a: 1\n  b: 2\n- pr-link: keep\n- pr-link: XXX\n")
    first, _, third = read_entries(project)

    assert set_links(project, [first, third], "NEW") == [first, third]
    assert (tmp_path / CHANGELOG).read_text() == "- a: 1\n  pr-link: NEW\n  b: 2\n- pr-link: keep\n- pr-link: NEW\n"
