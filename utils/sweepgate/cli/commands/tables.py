import argparse
import re
from pathlib import Path
from typing import Any

from sweepgate.aiter.checking import MOST_ERROR_RATIO, check_family, remove_duplicates
from sweepgate.aiter.families import Family, choose_family, families_at, families_in
from sweepgate.aiter.lookup import CU_COUNT_OF_GFX, LADDER, Shape, shapes_of
from sweepgate.aiter.sheet import read_sheet
from sweepgate.aiter.tuning import merge, tuner_command, untuned
from sweepgate.base import limits
from sweepgate.base.arguments import positive, ratio, setting, tokens
from sweepgate.base.files import write_atomically
from sweepgate.base.findings import count, usage_error
from sweepgate.base.logs import log_lines
from sweepgate.cli.console import say
from sweepgate.cli.findings import add_finding_format, print_findings
from sweepgate.cli.terminal import add_format, print_json, print_table
from sweepgate.render.aiter_changes import summarise
from sweepgate.render.tables import Table, findings_table, markdown_sections
from sweepgate.run.default_kernels import fallbacks

EXAMPLES = (
    "sweepgate tables check aiter/configs --base-ref origin/main --format markdown",
    "sweepgate tables coverage aiter/configs --gfx gfx950 --shape 7168x1024",
    "sweepgate tables untuned aiter/configs --gfx gfx950 --log server.log --output untuned.csv",
    "sweepgate tables merge aiter/configs tuned.csv --model dsv4",
)
_KINDS = {"own": "own or padded-up row", "smaller": "a smaller M's row", "default": "default kernel"}


def _shape(text: str) -> tuple[int, int]:
    if not (match := re.fullmatch(r"([1-9]\d*)[xX*,]([1-9]\d*)", text)):
        raise argparse.ArgumentTypeError(f"`{text}` is not N by K, like 7168x1024")
    return int(match[1]), int(match[2])


def add_arguments(parser: argparse.ArgumentParser) -> None:
    actions = parser.add_subparsers(title="actions", metavar="ACTION", required=True)
    check = actions.add_parser("check", help="find duplicate shapes, malformed rows and high error ratios")
    coverage = actions.add_parser("coverage", help="show which row aiter uses for each M of a shape")
    missing = actions.add_parser("untuned", help="write the tuner's input for what no file covers")
    adding = actions.add_parser("merge", help="add a tuner's output to a model's file, unless a row would collide")
    for action, handler in ((check, _check), (coverage, _coverage), (missing, _untuned), (adding, _merge)):
        action.add_argument("folder", type=Path, metavar="DIR", help="aiter's `configs` folder")
        action.add_argument("--family", metavar="NAME", help="a base file's name without .csv")
        action.set_defaults(action=handler)
    check.add_argument("--fix", action="store_true", help="keep the fastest row of each duplicate shape")
    check.add_argument("--base-ref", metavar="REF", help="also summarise the change since REF")
    add_finding_format(check, "markdown")
    adding.add_argument("tuned", type=Path, metavar="FILE", help="the tuner's output")
    target = adding.add_mutually_exclusive_group(required=True)
    target.add_argument("--model", metavar="NAME", help="the model whose file gets the rows; it is made if need be")
    target.add_argument("--into", type=Path, metavar="FILE", help="or the file itself")
    for action in (check, adding):
        action.add_argument("--max-error", type=ratio, default=MOST_ERROR_RATIO, metavar="X", help="default: 0.05")
    for action in (coverage, missing):
        add = action.add_argument
        add("--gfx", default="gfx950", help="the architecture (default: gfx950, the MI355X)")
        add("--cu-num", type=positive, metavar="N", help="its compute units (default: the usual count)")
        add("--shape", type=_shape, nargs="+", action="extend", default=[], metavar="NxK", help="such as 7168x1024")
        add(
            "--log",
            type=Path,
            nargs="+",
            default=[],
            metavar="LOG",
            help='take shapes from "not found tuned config" lines',
        )
        add("--where", type=setting, action="append", default=[], metavar="COLUMN=VALUE", help="fix another key column")
    coverage.add_argument(
        "--m", type=positive, nargs="+", default=[], metavar="M", help="also show the lookup of these"
    )
    coverage.add_argument("--max-m", type=tokens, default=65536, metavar="M", help="default: 65536")
    add_format(coverage)
    missing.add_argument(
        "--m", type=positive, nargs="+", default=LADDER, metavar="M", help="the ladder (default: 1, 2, 4 to 32768)"
    )
    missing.add_argument("--output", type=Path, metavar="FILE", help="default: stdout")


def run(args: argparse.Namespace) -> int:
    return int(args.action(args, families_in(args.folder)) or 0)


def _check(args: argparse.Namespace, families: list[Family]) -> int:
    def chosen(some: list[Family]) -> list[Family]:
        return [family for family in some if args.family in (None, family.name)]

    if args.family:
        choose_family(families, args.family)
    base = chosen(families_at(args.folder, args.base_ref)) if args.base_ref else None
    if args.fix:
        say(f"Removed {count(len(remove_duplicates(chosen(families))), 'slower row')}")
        families = families_in(args.folder)
    findings = list(dict.fromkeys(f for family in chosen(families) for f in check_family(family, args.max_error)))
    summary = Table((), []) if base is None else summarise(base, chosen(families))
    if args.format == "markdown":
        sections = {"Findings": findings_table(findings), "Changed rows": summary}
        print(markdown_sections(sections, limits.COMMENT_CHARACTERS - 100) or "The tables have no fault and no change.")
        print(flush=True)  # so that the count on stderr does not join the table
    elif args.format == "text":
        print_table(summary)
    elif summary.rows:
        say(summary.markdown())
    return print_findings(findings, args.format)


def _shapes(args: argparse.Namespace, families: list[Family]) -> tuple[Family, list[Shape]]:
    logged = fallbacks(line for log in args.log for line in log_lines(log.resolve(strict=True)))
    named = {family.name for family in families for shape in logged if family.name in shape.table}
    family = choose_family(families, args.family or (named.pop() if len(named) == 1 else None))
    if elsewhere := {shape.table for shape in logged if shape.table and family.name not in shape.table}:
        say(f"note: the log also has shapes of {', '.join(sorted(elsewhere))}; ask for those with --family")
    sizes = [*args.shape, *((shape.n, shape.k) for shape in logged if shape.table not in elsewhere)]
    if not sizes and not args.log:
        raise usage_error("no shape is given", "Pass --shape NxK, or --log with a server's log.")
    if not (units := args.cu_num or CU_COUNT_OF_GFX.get(args.gfx)):
        raise usage_error(f"the compute units of `{args.gfx}` are not known", "Check its spelling, or pass --cu-num.")
    say(f"{family.name} on {args.gfx} with {units} CUs: {count(len(set(sizes)), 'shape')}")
    return family, [
        s for n, k in dict.fromkeys(sizes) for s in shapes_of(family, args.gfx, units, n, k, dict(args.where))
    ]


def _coverage(args: argparse.Namespace, families: list[Family]) -> None:
    def lookup(shape: Shape, m: int) -> dict[str, Any]:
        hit = shape.look_up(m)
        found = {"row_M": hit.row_m, "row": shape.rows[hit.row_m].place} if hit else {}
        return {"M": m, "step": hit.step if hit else "default"} | found

    shapes = [
        (shape, shape.ranges(args.max_m), [lookup(shape, m) for m in args.m]) for shape in _shapes(args, families)[1]
    ]
    if args.format == "json":
        print_json(
            [
                {"N": shape.n, "K": shape.k, **shape.others, "tuned_M": sorted(shape.rows), "lookups": lookups}
                | {f"{kind}_M_ranges": spans for kind, spans in ranges.items()}
                for shape, ranges, lookups in shapes
            ]
        )
        return
    rows = []
    for shape, ranges, lookups in shapes:
        spans = sorted((span, kind) for kind, spans in ranges.items() for span in spans)
        rows += [(str(shape), f"{low}-{high}" if low < high else str(low), _KINDS[kind]) for (low, high), kind in spans]
        rows += [
            (str(shape), str(x["M"]), f"{x['step']}: M={x['row_M']} at {x['row']}" if "row" in x else _KINDS["default"])
            for x in lookups
        ]
    print_table(Table(("Shape", "M", "Served by"), rows), args.format)


def _untuned(args: argparse.Namespace, families: list[Family]) -> None:
    family, shapes = _shapes(args, families)
    text, rows = untuned(family, shapes, args.m)
    for shape in shapes:
        if all(shape.kind(m) == "own" for m in args.m):
            files = sorted({Path(entry.sheet.file).name for entry in shape.rows.values()})
            say(f"{shape} is already covered by {', '.join(files)}")
    source = args.output or Path("untuned.csv")
    if args.output:
        write_atomically(args.output, text)
    else:
        print(text, end="")
    command = tuner_command(
        family, source.resolve(), source.resolve().with_name(f"{source.stem.replace('untuned', 'tuned')}-new.csv")
    )
    saving = "" if args.output else f" Save them as {source}."
    say(
        f"{count(rows, 'row')} to tune.{saving} In aiter's checkout, on the GPU:\n  {command}"
        if rows
        else "Nothing is missing."
    )


def _merge(args: argparse.Namespace, families: list[Family]) -> None:
    named = [family.name for family in families if args.into and family.name in args.into.name]
    family = choose_family(families, args.family or max(named, key=len, default=None))
    models = args.folder / "model_configs"
    own = [
        path
        for path in models.glob("*.csv")
        if path.stem in (f"{args.model}_{family.name}", f"{family.name}_{args.model}")
    ]
    target = args.into or next(iter(own), models / f"{args.model}_{family.name}.csv")
    seen = target.resolve().parent == models.resolve() and family.name in target.name and "untuned" not in target.name
    if not (seen and target.suffix == ".csv") and target.resolve() != (args.folder / f"{family.name}.csv").resolve():
        raise usage_error(f"aiter would not read {target}", f"Name a file like {models}/MODEL_{family.name}.csv.")
    where = f"{target}" if target.exists() else f"a new file, {target}"
    added = merge(family, read_sheet(str(args.tuned), args.tuned.read_bytes()), target, args.max_error)
    say(f"Added {count(added, 'row')} to {where}" if added else f"{args.tuned} has no row that {target} lacks")
