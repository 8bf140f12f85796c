"""What follows a hosted script's logs must end with the script. Slurm would else hold the node for a minute more."""

import subprocess

from helpers import ROOT

FOLDER = ROOT / "utils/sweepgate/launch/unchanged"


def test_a_log_is_followed_to_its_last_line_and_no_longer_than_the_script_runs(tmp_path):
    script = "_sg_held_function=run_eval; _sg_held_file=held\n"
    script += (FOLDER / "following.sh").read_text() + (FOLDER / "holding.sh").read_text()
    script += ": >server.log; _sg_wait true --log server.log --pid $$; echo last words >>server.log"
    with subprocess.Popen(["bash", "-c", script], cwd=tmp_path, stdout=subprocess.PIPE, text=True) as process:
        process.wait()
        # This returns only when no process has the script's output open.
        shown, _ = process.communicate(timeout=30)
    assert shown == "last words\n"
