from shown_output.example import RUNNERS, Example


def prepare(example: Example) -> None:
    runners = "labels: { mi355x: [mi355x_0] }\nlaunch: { mi355x: { backend: docker } }\n"
    example.commit("Add a runner", {RUNNERS: runners})


def change_tp(example: Example) -> None:
    example.replace(".github/configs/my-master.yaml", "tp: 2", "tp: 4")
    example.commit("Serve on four GPUs")
