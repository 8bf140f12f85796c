"""The commands of docs/finding-a-regression.md, on a recipe whose scripted server is made slower by one commit."""

import json
import re
import shlex

from helpers import CHANGELOG, MASTER, ROOT, SERVER, config, entry
from recipe_rig import QUICK_CLIENT, RECIPE

PAGE = (ROOT / "docs/finding-a-regression.md").read_text()
KEY = "qwen-fp8-mi355x-vllm"
OFFERED_BISECT = re.compile(r"Find it: +(sweepgate bisect .*)")


def recipe(seconds_per_token):
    command = [*shlex.split(SERVER), "--port", "{port}", "--itl", str(seconds_per_token)]
    return f"engine: {{command: {json.dumps(command)}}}\n{QUICK_CLIENT}"


def master(image):
    return config(KEY, "tp: 1, conc-list: [4], srt-recipe: a.yaml", isl=32, osl=8, image=image)


def measure_and_store(repo, *nights):
    for night in nights:
        assert repo.cli("run", KEY, "--no-evals", "--output", f"runs/night-{night}").code == 0
        repo.cli("history", "add", f"runs/night-{night}")


def commit_with_entry(repo, files, description):
    return repo.commit(files | {CHANGELOG: repo.read(CHANGELOG) + entry(KEY, text=description)}, description)


def test_the_page_leads_from_a_worse_number_to_its_commit(repo):
    repo.commit({MASTER: master("example/server:v1"), RECIPE: recipe(0.015), ".gitignore": "runs/\n"})
    measure_and_store(repo, 1, 2, 3)
    repo.commit({"README.md": "Notes"}, "Describe the runners")
    culprit = commit_with_entry(repo, {RECIPE: recipe(0.07)}, "Limit the tokens of a batch")
    commit_with_entry(repo, {MASTER: master("example/server:v2")}, "Update the image")
    measure_and_store(repo, 4, 5)

    commands = [shlex.split(line) for line in re.findall(r"^\$ sweepgate (.*)", PAGE, re.M)]
    trends = repo.cli(*commands[0])
    assert re.search(r"Entry: +Limit the tokens of a batch", trends.out)

    # Like a reader, it takes the point and the commits from its own output, where the page takes them from the page's.
    on_the_page = shlex.split(OFFERED_BISECT.search(PAGE)[1])
    assert on_the_page[1:] in commands
    offered = shlex.split(OFFERED_BISECT.findall(trends.out)[-1])
    own_words = dict(zip(on_the_page, offered, strict=True))
    done = {}
    for command in commands[1:]:
        done[command[0]] = repo.cli(*(own_words.get(word, word) for word in command))

    assert (done.pop("ab").out.count("Verdict: worse"), {each.code for each in done.values()}) == (1, {0})
    assert done["bisect"].out == f"The first bad one is:\n  {culprit} Limit the tokens of a batch\n"
    assert shlex.join(offered) in repo.read("runs/night-5/report.html")
    assert "elsewhere does not exist" in done["compare"].out
