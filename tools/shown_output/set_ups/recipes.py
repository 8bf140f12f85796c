from shown_output.example import Example


def prepare(example: Example) -> None:
    """The page's own config and recipe replace these. It keeps the runner."""
    example.add_qwen()
    example.run("git rm -q .github/configs/amd-master.yaml")
