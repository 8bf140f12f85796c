"""The output that the docs show is what the commands print."""

import pytest
from shown_output.example import KEY, RECIPE, fresh_example
from shown_output.pages import all_pages, with_output


@pytest.mark.parametrize("page", all_pages(), ids=lambda page: page.name)
def test_a_page_shows_what_its_commands_print(page):
    assert page.read_text() == with_output(page), "run `make docs`"


def followed(tmp_path, text):
    (tmp_path / "page.md").write_text(text)
    return with_output(tmp_path / "page.md")


def test_stale_output_is_replaced_and_a_pages_files_are_written(tmp_path):
    page = "```yaml\n# a/b.yaml\nc: 1\n```\n\n```console\n$ tail -1 \\\n  a/b.yaml\n{}\n```\n"
    assert followed(tmp_path, page.format("stale")) == page.format("c: 1")


def test_a_command_that_is_refused_must_say_so(tmp_path):
    with pytest.raises(RuntimeError, match="exited with 2"):
        followed(tmp_path, "```console\n$ sweepgate plan --no-such-flag\n```\n")
    assert "unrecognized" in followed(tmp_path, "```console\n$ sweepgate plan --no-such-flag  # exit 2\n```\n")


def test_example_figures_follow_the_server_and_are_the_same_each_time():
    outputs = []
    for _ in range(2):
        with fresh_example() as example:
            example.add_qwen()
            example.servers.slowdown = lambda server: 1.2 if "AITER=0" in server else 1
            example.replace(RECIPE, '"1"', '"0"')
            example.commit("Turn aiter off")
            outputs.append(example.run(f"sweepgate ab {KEY} --base-ref HEAD~1 --head-ref HEAD"))
    assert outputs[0] == outputs[1]
    assert "worse" in outputs[0]
