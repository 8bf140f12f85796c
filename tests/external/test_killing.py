"""Every kind of victim at many moments. It needs no tool, but takes minutes."""

import pytest

from killing import kill_and_resume


@pytest.mark.parametrize("seed", range(32))
def test_killing_anything_at_any_moment_loses_and_repeats_nothing(repo, tmp_path, seed):
    kill_and_resume(repo, tmp_path / "run", seed)
