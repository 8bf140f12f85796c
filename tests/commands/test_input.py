"""Files as people write them."""

import pytest

from helpers import CHANGELOG, MASTER, config, entry, workers

CLEAN = config("alpha", "tp: 8, dp-attn: true, conc-list: [4, 16]")


def nested_aliases(levels):
    """Each list holds nine aliases of the one before it."""
    text = "a0: &a0 [x]\n"
    for level in range(1, levels):
        aliases = f"*a{level - 1}, " * 9
        text += f"a{level}: &a{level} [{aliases}]\n"
    return text


@pytest.mark.parametrize(
    "text",
    [
        CLEAN.replace("\n", "\r\n"),
        "\ufeff" + CLEAN.rstrip(),
        CLEAN.encode("utf-16"),
        ("\ufeff" + CLEAN).encode("utf-16-be"),
        ("# 更新镜像\n" + CLEAN).encode("gbk"),
        ("# café\n" + CLEAN).encode("cp1252"),
        CLEAN.replace("\n", " \t\n"),
        CLEAN.replace("true", '"true"').replace("[4, 16]", "['4', \"16\"]"),
        CLEAN.replace("dp-attn", "dp_attn").replace("fixed-seq-len", "fixed_seq_len").replace("tp: 8", "tp: 8, ep: "),
        "---\n.base: &base {precision: fp8, model_prefix: other}\n" + CLEAN.replace("precision: fp8", "<<: *base"),
    ],
)
def test_other_spellings_give_the_same_plan(repo, text):
    repo.write({MASTER: CLEAN})
    expected = repo.cli("plan", "*", "--format", "json").json
    repo.write({MASTER: text, ".github/configs/empty-master.yaml": ""})
    assert repo.cli("plan", "*", "--format", "json").json == expected


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (CLEAN.replace("  model:", "  image: other:v1\n  model:"), ":3: error: duplicate key `image`, first on line 2"),
        (CLEAN.replace("tp: 8", "tp: 8, dp_attn: false"), "duplicate field"),
        (f"<<<<<<< HEAD\n{CLEAN}=======\n>>>>>>> main\n", ":1: error: unresolved merge conflict"),
        (CLEAN.replace("  runner", "\trunner"), ":7: error: a tab is used as indentation"),
        (f"```yaml\n{CLEAN}```\n", ":1: error: a Markdown code fence"),
        (CLEAN.replace("runner: ", "runner:\u00a0"), ":7: error: a no-break space"),
        (CLEAN.replace("fp8", "fp8\x01 # é"), ":5: error: the control character '\\x01' is not allowed"),
        (CLEAN.encode("utf-16-be"), "Remove it, and save the file as UTF-8."),
        (CLEAN.replace("precision", "precison"), "Did you mean `precision`?"),
        (CLEAN.replace("tp: 8", "tp: 8, spec-decoding: MTP"), "Did you mean `mtp`?"),
        (CLEAN.replace("tp: 8", "tp: 0"), ":13: error: alpha: tp"),
        (CLEAN.replace("tp: 8", "tp: 16"), "needs 16 GPUs"),
        (CLEAN.replace("16]", "1,024]"), "misread the number `024`"),
        (CLEAN.replace("8192", "8.000"), "not a whole number"),
        (CLEAN.replace("16]", "9999999]"), "less than or equal to 1000000"),
        (CLEAN.replace(":v1", ":$(id)"), "is not an image name"),
        (CLEAN.replace("prefix: m", "prefix: a/b"), "is not one word"),
        (config("alpha", env={"TP": 4}), "sweepgate sets this variable"),
        (config("alpha", env={"HF_TOKEN": "hf_abcdefghij"}), "a secret here"),
        (
            config("alpha", f"conc-list: [1], {workers('additional-settings: [A = 1]')}", multinode=True),
            "not a setting",
        ),
        ("a: " + "[" * 500, "nesting is over the limit"),
        (nested_aliases(12), "aliases expand"),
        (config("alpha", *[f"tp: 1, conc-list: {list(range(1, 5002))}"] * 20), "limit of 100,000 points"),
        ("#" * 2**24 + "\n", "size limit"),
    ],
    ids=lambda value: value[:30],
)
def test_mistakes_are_refused_with_their_place(repo, text, message):
    repo.write({MASTER: text})
    done = repo.cli("plan", "alpha")
    assert (done.code, done.out) == (2, "")
    assert message in done.err
    assert done.err.startswith(f"{MASTER}:")


def test_all_faults_come_at_once_and_matter_only_if_selected(repo):
    repo.write({MASTER: config("alpha", "tp: -1, conc-list: [0]", image="a b") + config("beta")})
    assert repo.cli("plan", "alpha").err.count("error:") == 3
    done = repo.cli("plan", "beta")
    assert done.code == 0
    assert done.err.count("\n") == 1
    assert "warning" in done.err


def test_a_base_that_moved_on_and_a_subfolder_change_nothing(repo):
    repo.branch(add=entry("beta"))
    expected = repo.planned()
    repo.git("checkout", "-q", "main")
    repo.commit({CHANGELOG: repo.read(CHANGELOG) + entry("alpha")})
    repo.git("checkout", "-q", "pr")
    repo.path /= "benchmarks"
    assert repo.planned() == expected != []


def test_a_shallow_clone_is_named(repo, tmp_path):
    base = repo.git("rev-parse", "HEAD")
    repo.branch(add=entry("beta"))
    repo.git("clone", "-q", "--depth=1", repo.path.as_uri(), str(tmp_path / "shallow"))
    repo.path = tmp_path / "shallow"
    assert "fetch-depth: 0" in repo.cli("plan", "--base-ref", base).err


def test_matrices_that_github_would_refuse_get_warnings(repo):
    repo.write({MASTER: config("alpha", f"tp: 8, conc-list: {[1, *range(1, 2000)]}")})
    warnings = repo.generate("full-sweep").err
    assert all(text in warnings for text in ("duplicate job", "limit for one matrix is 256", "a job may output 1 MB"))
