"""Reading the JSON that sweepgate stored."""

import pytest

from sweepgate.base.findings import InputError, Place
from sweepgate.config.stored import parse_json, require_known_version

PLACE = Place("experiment.json", 1)


@pytest.mark.parametrize("data", [{"version": 2}, {"version": 3}, {}, [4], None, {"version": "new"}])
def test_a_version_up_to_the_known_one_or_none_passes(data):
    require_known_version(data, 3, PLACE)


def test_the_next_version_is_refused():
    with pytest.raises(InputError) as refusal:
        require_known_version({"version": 4}, 3, PLACE)
    message = "this file has format version 4, and this sweepgate reads up to 3"
    assert refusal.value.findings == [PLACE.error("format-version", message, "Upgrade sweepgate.")]


@pytest.mark.parametrize(
    ("data", "start"),
    [
        (b'{\n"a": 1,\n"b": }', "f.json:3: error: invalid JSON: Expecting value"),
        (b"[" * 100_000, "f.json:1: error: invalid JSON: it is too deep or too long"),
        (b"9" * 5000, "f.json:1: error: invalid JSON: it is too deep or too long"),
        (b'"\x81\xff"', "f.json: error: the file is not text"),
    ],
    ids=["syntax", "deep", "long", "bytes"],
)
def test_damaged_json_is_refused_with_its_cause(data, start):
    with pytest.raises(InputError) as refusal:
        parse_json(data, "f.json")
    assert str(refusal.value).startswith(start)
