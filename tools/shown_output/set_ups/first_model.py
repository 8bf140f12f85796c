from shown_output.demo import use_demo_figures
from shown_output.example import CHANGELOG, RUNNERS, Example


def prepare(example: Example) -> None:
    """What the page needs of `sweepgate init`. Its workflows would change the shown commits with each edit."""
    use_demo_figures(example)
    example.commit("Set sweepgate up", {RUNNERS: "labels:\n  cpu: [cpu_0]\n", CHANGELOG: ""})
