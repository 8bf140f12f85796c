"""Bytes to text, and text back to the same bytes."""

import codecs

import pytest
from hypothesis import given
from hypothesis import strategies as st

from sweepgate.base.findings import InputError
from sweepgate.base.saved_text import SavedText
from sweepgate.base.text import decode

ENTRY = "- config-keys: [alpha]\n  description: Update the image to the latest release\n"
CHINESE = "升级到最新的镜像，并启用新的内核以提高吞吐量。"
# 0x81 has no meaning in cp1252, and cannot start a character in UTF-8 or GB2312.
NOT_TEXT = b"a: \x81\xff\n"


def files_with(comment):
    """The comment alone, at the top of a small file, and 340 kB into a file of 400 kB."""
    line = f"# {comment}\n"
    return [line, line + ENTRY, ENTRY * 4400 + line + ENTRY * 800]


def survives(text, encoding):
    """Compared here, because pytest would take minutes to explain how two large texts differ."""
    return decode(text.encode(encoding), "f") == text


@pytest.mark.parametrize(
    "text", ["", "a", "é", "µs", "±", "🚀", "更新", "Ã©", "─" * 70, "\x01", "a: \0b", "\x1b[0m é", "\x7f\x01更"]
)
def test_utf8_is_utf8_however_short_or_odd(text):
    assert survives(text, "utf-8")
    assert survives(text, "utf-8-sig")
    for file in files_with(text):
        assert survives(file, "utf-8")


@given(st.text(st.characters(exclude_categories=["Cs"], exclude_characters="\ufeff")))
def test_any_utf8_is_utf8(text):
    assert survives(text, "utf-8")


def test_utf8_of_many_megabytes_is_utf8():
    # The library takes another path from ten million bytes on.
    assert survives("#" * 11_000_000 + "é", "utf-8")


@pytest.mark.parametrize("codec", ["utf-8", "utf-16-le", "utf-16-be", "utf-32-le", "utf-32-be"])
@pytest.mark.parametrize("text", ["", "a: 1", "# 更新 café 🚀\n"])
def test_a_mark_names_the_encoding_and_is_no_part_of_the_text(codec, text):
    mark = "\ufeff".encode(codec)
    data = mark + text.encode(codec)
    assert decode(data, "f") == text
    assert SavedText.of(data, "f") == SavedText(text, mark, codec)
    assert bytes(SavedText.of(data, "f")) == data


@pytest.mark.parametrize("comment", ["café", "Müller", "it’s", "“fast”", "4–16", "in—out", "8\u00a0GPUs", "5 €"])
def test_cp1252_with_one_character_beyond_ascii(comment):
    for file in files_with(comment):
        assert survives(file, "cp1252")


@pytest.mark.parametrize("comment", ["新", "更新", "更新 ROCm 镜像", CHINESE, CHINESE * 200], ids=len)
def test_gbk_with_few_or_many_characters(comment):
    for file in files_with(comment):
        assert survives(file, "gbk")


@pytest.mark.parametrize(
    ("text", "encoding"),
    [
        ("# coding: cp1252\na: café\n", "utf-8"),
        ("encoding: gb2312\na: café\n", "utf-8"),
        ("# coding: utf-8\na: café\n", "cp1252"),
        ("encoding: cp1252\na: 更新\n", "gbk"),
    ],
)
def test_an_encoding_that_the_text_names_is_not_believed(text, encoding):
    assert survives(text, encoding)


@pytest.mark.parametrize("read", [decode, SavedText.of])
def test_bytes_that_fit_no_encoding_are_refused_by_name(read):
    with pytest.raises(InputError) as refusal:
        read(NOT_TEXT, "runners.yaml")
    [finding] = refusal.value.findings
    assert (finding.file, finding.rule, finding.remedy) == ("runners.yaml", "encoding", "Save it as UTF-8.")


@given(st.binary(max_size=8), st.sampled_from([b"", codecs.BOM_UTF8, codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE]))
def test_whatever_is_read_is_written_back_byte_for_byte(body, mark):
    try:
        saved = SavedText.of(mark + body, "f")
    except InputError:
        return
    assert bytes(saved) == mark + body


@pytest.mark.parametrize(
    ("word", "encoding", "codec"), [("é", "utf-8", "utf-8"), ("é", "cp1252", "cp1252"), ("新", "gbk", "gb2312")]
)
def test_an_addition_takes_the_encoding_and_line_ends_of_the_file(word, encoding, codec):
    saved = SavedText.of(f"a\r\n{word}".encode(encoding), "f")
    assert (saved.mark, saved.codec) == (b"", codec)
    assert bytes(saved.appended(f"{word}\nb\r\n")) == f"a\r\n{word}\r\n{word}\r\nb\r\n".encode(encoding)


def test_an_addition_that_the_encoding_cannot_hold_is_refused():
    saved = SavedText.of("# café\n".encode("cp1252"), "perf-changelog.yaml")
    with pytest.raises(InputError, match=r"perf-changelog\.yaml: error: .*CP1252.*'更'"):
        saved.appended("# 更新\n")


@pytest.mark.parametrize(("text", "expected"), [("", "b\n"), ("a", "a\nb\n"), ("a\n", "a\nb\n")])
def test_an_addition_starts_on_a_line_of_its_own(text, expected):
    assert SavedText(text).appended("b\n").text == expected


@pytest.mark.parametrize(
    ("text", "lines"),
    [("", []), ("a\n", ["a\n"]), ("a\r\n\nb", ["a\r\n", "\n", "b"]), ("a\u2028b\rc\x0c", ["a\u2028b\rc\x0c"])],
)
def test_only_a_line_feed_ends_a_line(text, lines):
    assert SavedText(text).lines == lines
