"""Shows a finished run."""

from sweepgate.base.findings import Place
from sweepgate.cli.console import say
from sweepgate.cli.terminal import print_json, print_table
from sweepgate.render.results import accuracy_table, speed_table
from sweepgate.results.folder import RunFolder


def show_results(folder: RunFolder, style: str) -> int:
    results = folder.results()
    if style == "json":
        print_json({"version": 1, "folder": str(folder.path), "results": [result.as_data() for result in results]})
    else:
        print_table(speed_table(results), style)
        print_table(accuracy_table(results), style)
    for result in results:
        for note in result.notes:
            say(f"note: {result.id}: {note}")
        if failure := result.failure:
            say(f"{result.id}: {result.status}: {failure.summary}")
            for line in failure.diagnosis.tail or filter(None, [failure.diagnosis.quote]):
                say(f"  | {line}")
            if failure.log:
                say(f"  in {Place(str(folder.path / failure.log), failure.diagnosis.line or 0)}")
    say(f"Results are in {folder.path}")
    return int(any(result.status != "ok" for result in results))
