"""Atomic writes, digests and file names."""

import errno
import hashlib
import os
import stat

import pytest

from sweepgate.base.files import digest, file_digest, file_name, require_writable, write_atomically, write_json


def test_a_write_makes_its_folders_and_leaves_no_draft(tmp_path):
    path = tmp_path / "new" / ("x" * 255)
    write_atomically(path, "é")
    assert path.read_bytes() == b"\xc3\xa9"
    assert list(path.parent.iterdir()) == [path]


def test_a_full_disk_leaves_the_old_content(tmp_path, monkeypatch):
    def disk_is_full(descriptor):
        raise OSError(errno.ENOSPC, "No space left on device")

    path = tmp_path / "result.json"
    path.write_text("old")
    monkeypatch.setattr(os, "fsync", disk_is_full)
    with pytest.raises(OSError, match="No space"):
        write_atomically(path, "new")
    assert path.read_text() == "old"
    assert list(tmp_path.iterdir()) == [path]


def test_a_link_and_the_permissions_survive(tmp_path):
    script = tmp_path / "run.sh"
    script.touch()
    script.chmod(0o750)
    link = tmp_path / "link"
    link.symlink_to(script)

    write_atomically(link, b"new")
    assert link.is_symlink()
    assert script.read_text() == "new"
    assert stat.S_IMODE(script.stat().st_mode) == 0o750


def test_a_pipe_is_written_to_and_not_replaced(tmp_path):
    pipe = tmp_path / "pipe"
    os.mkfifo(pipe)
    with open(os.open(pipe, os.O_RDONLY | os.O_NONBLOCK), "rb") as reader:
        write_atomically(pipe, "data")
        assert reader.read() == b"data"
    assert pipe.is_fifo()


def test_asking_whether_a_file_can_be_written_changes_no_file(tmp_path):
    existing = tmp_path / "old"
    existing.write_text("old")
    require_writable(existing)
    require_writable(tmp_path / "new")
    assert list(tmp_path.iterdir()) == [existing]
    assert existing.read_text() == "old"

    for impossible in (tmp_path, existing / "below-a-file"):
        with pytest.raises(OSError):
            require_writable(impossible)


def test_json_is_indented_and_never_holds_nan(tmp_path):
    path = tmp_path / "a.json"
    write_json(path, {"a": 1})
    with pytest.raises(ValueError):
        write_json(path, float("nan"))
    assert path.read_text() == '{\n  "a": 1\n}\n'


def test_a_digest_is_of_compact_sorted_ascii_json():
    assert digest({"b": [1, None], "a": "é"}) == hashlib.sha256(b'{"a":"\\u00e9","b":[1,null]}').hexdigest()


def test_a_file_digest_is_sha256_or_empty(tmp_path):
    (tmp_path / "abc").write_text("abc")
    # The example of FIPS 180-2.
    assert file_digest(tmp_path / "abc") == "ba7816bf8f01cfea414140de5dae2223b00361a396177a9cb410ff61f20015ad"
    assert file_digest(tmp_path / "absent") == ""


@pytest.mark.parametrize(
    ("identifier", "stem"),
    [("qwen3.5/8k1k/p1+d2-mtp", "qwen3.5_8k1k_p1+d2-mtp"), ("-../a b", "_a_b"), ("x" * 151, "x" * 150)],
)
def test_a_file_name_is_a_safe_stem_and_six_digits_of_the_whole_ids_digest(identifier, stem):
    suffix = hashlib.sha256(f'"{identifier}"'.encode()).hexdigest()[:6]
    assert file_name(identifier) == f"{stem}-{suffix}"
