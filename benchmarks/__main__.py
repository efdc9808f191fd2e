"""Run the cases through the installed command, and print error, wall time and peak memory beside the peers'.

Errors are relative. Time is the median over the seeds, and peak memory the highest. Exits 1 if a target is missed.
Discoveries are judged on the median over the seeds, and the other cases on every seed.
The members of a family are judged by their count, in a last row; a "miss" among them is not itself a failure.
"""

import argparse
import fnmatch
import json
import sys
from concurrent.futures import ThreadPoolExecutor
from dataclasses import asdict
from pathlib import Path

from benchmarks import harness, table
from benchmarks.case import Case, Unavailable
from benchmarks.cases import CASES
from benchmarks.outcomes import Outcome, tallies
from pinnpoint.errors import suggest

SHARED = Path(__file__).resolve().parents[2] / "shared"


def main() -> int:
    parser = _parser()
    options = parser.parse_intermixed_args()
    names = []
    for pattern in options.cases:
        if not (matches := fnmatch.filter(CASES, pattern)):
            parser.error(f"No case matches '{pattern}'. {suggest(pattern, CASES, 'cases')}")
        names += matches
    if min(options.seeds, options.jobs) < 1 or options.first_seed < 0:
        parser.error("--seeds and --jobs must be at least 1, and the first seed at least 0.")
    cases, shared = [CASES[name] for name in dict.fromkeys(names)], options.shared.resolve()

    if options.write:
        _write(cases, options.write, options.first_seed, shared)
        return 0
    if not (command := harness.installed_command()):
        parser.error("The pinnpoint command is not installed. Run `pip install .` first.")

    seeds = range(options.first_seed, options.first_seed + options.seeds)
    setup = harness.Setup(command, seeds, shared, not options.no_peers, is_timed=options.jobs == 1)
    if not setup.is_timed:
        print(f"{options.jobs} cases run at once, so times are not comparable and time targets are not judged.\n")
    outcomes = []
    print(table.header(), flush=True)
    with ThreadPoolExecutor(options.jobs) as pool:
        for outcome in pool.map(lambda case: harness.run_case(case, setup), cases):
            outcomes.append(outcome)
            print(table.row(outcome), flush=True)
            if options.json:  # after every case, so that an interrupted run keeps what it has
                _save(outcomes, seeds, options.jobs, options.json)
    families = tallies(outcomes)
    for tally in families:
        print(table.family_row(tally))
    return int(any(judged.failed for judged in (*outcomes, *families)))


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog="python -m benchmarks", description=__doc__, epilog=f"Cases: {', '.join(CASES)}."
    )
    add = parser.add_argument
    add("cases", nargs="*", default=["*"], metavar="CASE", help="a name or a glob (default: all)")
    add("--seeds", type=int, default=1, metavar="N", help="how many seeds; each draws new data (default: 1)")
    add("--first-seed", "--seed", type=int, default=0, metavar="K", help="the first seed (default: 0)")
    add("--jobs", type=int, default=1, metavar="N", help="how many cases run at once; this spoils times (default: 1)")
    add("--no-peers", action="store_true", help="run only pinnpoint; this leaves Allen-Cahn's time target unchecked")
    add("--json", type=Path, metavar="FILE", help="also save every run's numbers")
    add("--write", type=Path, metavar="DIR", help="run nothing: write DIR/CASE/problem.toml and its data")
    add("--shared", type=Path, default=SHARED, metavar="DIR", help="the folder of public data (default: ../shared)")
    return parser


def _write(cases: list[Case], folder: Path, seed: int, shared: Path) -> None:
    for case in cases:
        try:
            print(case.write(folder / case.name, seed, shared))
        except Unavailable as reason:
            print(f"{case.name} skipped: {reason}", file=sys.stderr)


def _save(outcomes: list[Outcome], seeds: range, jobs: int, file: Path) -> None:
    text = json.dumps({"seeds": list(seeds), "jobs": jobs, "cases": [asdict(outcome) for outcome in outcomes]})
    # An unusable estimate has an infinite error, which JSON can only write as null.
    file.parent.mkdir(parents=True, exist_ok=True)
    file.write_text(json.dumps(json.loads(text, parse_constant=lambda _: None), indent=2) + "\n")


if __name__ == "__main__":
    sys.exit(main())
