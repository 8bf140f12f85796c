"""What a file means apart from its layout, and which files a script uses."""

import pytest

from sweepgate.launch.content import code_lines, files_named, files_used, meaning


class Files:
    """Stands in for a tree, with the files held in memory."""

    def __init__(self, texts):
        self.texts = texts
        self.paths = frozenset(texts)

    def read(self, path):
        return self.texts[path].encode()


@pytest.mark.parametrize(
    ("path", "one", "other"),
    [
        ("a.sh", b"a --x 1\nb\n", b"# why\na   --x \\\n  1; b  # how\n\n"),
        ("a.sh", b"case $a in @(x|y)) b ;; esac\n", b"case $a in\n  @(x|y)) b ;;\nesac\n"),
        ("a.py", b"print('a')\n", b'print( "a" )  # why\n'),
        ("a.json", b'{"a": 1, "b": 2}', b'{\n"b": 2,\n"a": 1}'),
        ("a.yaml", b"a: [x]\n", b"# why\na:\n- 'x'\n"),
        ("a.yml", b"a: [x]\n", b"a:\n- x\n"),
        ("a.csv", b"a\nb\n", b"a\r\nb\r\n\r\n"),
        ("broken.py", b"def (\n", b"def (\r\n"),
    ],
)
def test_comments_and_layout_mean_nothing(path, one, other):
    assert meaning(path, one) == meaning(path, other)


@pytest.mark.parametrize(
    ("path", "one", "other"),
    [
        ("a.sh", b"a --x 1\n", b"a --x 2\n"),
        ("a.sh", b"a\nb\n", b"b\na\n"),
        ("a.sh", b"a 'x # y'\n", b"a 'x # z'\n"),
        ("a.sh", b"#SBATCH --nodes=1\na\n", b"#SBATCH --nodes=2\na\n"),
        ("a.py", b"print(1)\n", b"print(2)\n"),
        ("a.json", b"[1, 2]", b"[2, 1]"),
        ("a.yaml", b"a: 1.10\n", b"a: 1.1\n"),
        ("a.csv", b"a\n", b"# b\na\n"),
        ("broken.sh", b"fi\na\n", b"fi\nb\n"),
        ("broken.json", b"[1", b"[2"),
        ("broken.yaml", b"[1", b"[2"),
    ],
)
def test_any_other_difference_counts(path, one, other):
    assert meaning(path, one) != meaning(path, other)


def test_a_script_is_not_run_for_its_meaning(tmp_path):
    meaning("a.sh", f"touch {tmp_path}/ran\na=$(touch {tmp_path}/ran)\n".encode())
    assert not (tmp_path / "ran").exists()


def test_code_lines_keep_their_numbers():
    source = b"#!/bin/bash\n\n  a  # why\r\necho $# ${b#c}\n"
    assert list(code_lines(source)) == [(3, "a"), (4, "echo $# ${b#c}")]


@pytest.mark.parametrize(
    ("text", "found"),
    [
        pytest.param('source "$(dirname "$0")/lib.sh"', {"bench/single/lib.sh"}, id="beside the script comes first"),
        pytest.param('source "$(dirname "$0")/../lib.sh"', {"bench/lib.sh"}, id="above the script"),
        pytest.param("python tools/fix.py", {"tools/fix.py"}, id="from the root"),
        pytest.param("python ./tools/fix.py", {"tools/fix.py"}, id="from the current folder"),
        pytest.param("python /workspace/tools/fix.py", {"tools/fix.py"}, id="in a container"),
        pytest.param("cat ${DATA}/b/table.csv", {"data/b/table.csv"}, id="by its end"),
        pytest.param("cat ${DATA}/table.csv", set(), id="two paths end that way"),
        pytest.param("cat ${DATA}/c/table.csv", set(), id="no path ends that way"),
        pytest.param("cat ta/b/table.csv", set(), id="the end must be whole folders"),
    ],
)
def test_a_name_is_traced_to_one_file(text, found):
    scripts = ["lib.sh", "bench/lib.sh", "bench/single/lib.sh"]
    others = ["tools/fix.py", "old/tools/fix.py", "data/a/table.csv", "data/b/table.csv"]
    files = Files(dict.fromkeys(scripts + others, ""))
    assert files_named(text, "bench/single/run.sh", files) == found


def test_shell_scripts_are_followed_and_other_files_are_not():
    files = Files(
        {
            "run.sh": "source lib.sh  # unlike comment.sh",
            "lib.sh": "source deeper.sh\nsource run.sh",
            "deeper.sh": "python fix.py",
            "fix.py": "open('table.csv')",
            "table.csv": "",
            "comment.sh": "",
        }
    )
    assert files_used("run.sh", files) == {"run.sh", "lib.sh", "deeper.sh", "fix.py"}
