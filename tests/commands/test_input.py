"""Files as people write them."""

import pytest
import yaml
from hypothesis import given
from hypothesis import strategies as st

from helpers import CHANGELOG, MASTER, config, entry, workers
from sweepgate.base.findings import InputError
from sweepgate.changelog.entries import entries_in
from sweepgate.changelog.new_entries import new_entries
from sweepgate.config.document import parse

CLEAN = config("alpha", "tp: 8, dp-attn: true, conc-list: [4, 16]")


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
        ("".join(f"a{n}: &a{n} [{f'*a{n - 1}, ' * 9 if n else 'x'}]\n" for n in range(12)), "aliases expand"),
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
    assert (done.code, done.err.count("\n"), "warning" in done.err) == (0, 1, True)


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


texts = st.text(st.characters(exclude_categories=["Cs"]), max_size=12)
trees = st.recursive(
    texts,
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(texts.filter(lambda k: k != "<<"), inner, max_size=3),
)


@given(st.lists(trees), st.sampled_from(["utf-8", "utf-8-sig", "utf-16"]), st.booleans())
def test_the_loader_reads_back_what_yaml_writes(value, encoding, flow):
    text = yaml.safe_dump(value, default_flow_style=flow)
    assert parse("f", text.replace("\n", "\r\n").encode(encoding)).root == value


@given(st.data())
def test_damaged_bytes_give_a_value_or_a_finding_with_a_line(data):
    damaged = bytearray(CLEAN.encode())
    for _ in range(3):
        at = data.draw(st.integers(0, len(damaged)))
        damaged[at : at + 1] = data.draw(st.sampled_from([bytes([b]) for b in b"\0\t\n&*!{[:-?|'\"%#\xff"]))
    try:
        assert parse("f", bytes(damaged)).file == "f"
    except InputError as error:
        assert all(1 <= finding.line <= damaged.count(b"\n") + 1 for finding in error.findings)


@given(
    st.lists(st.tuples(st.sampled_from("abc"), st.sampled_from(["x", "y z"]), st.booleans()), max_size=8), st.booleans()
)
def test_exactly_the_inserted_entries_are_new(rows, relink):
    def changelog(entries):
        return entries_in(parse("f", "".join(entries).encode()))

    old = [entry(key, text=text, link="old") for key, text, new in rows if not new]
    head = [entry(key, text=text.replace(" ", "  "), link="new" if new or relink else "old") for key, text, new in rows]
    found = new_entries(changelog(old), changelog(head))
    assert sorted(e.data["config-keys"][0] for e in found) == sorted(key for key, _, new in rows if new)
    if old:
        with pytest.raises(InputError):
            new_entries(changelog(old), changelog(old[1:]))
