"""Time whole processes and print three tables. Run it on an idle machine. Exits 1 if a target is missed."""

import argparse
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

from benchmarks.__main__ import SHARED
from benchmarks.case import Unavailable
from benchmarks.harness import installed_command
from benchmarks.speed import features, growth, rivals
from benchmarks.speed.bench import Bench, row

TABLES = {
    ("Case", "pinnpoint", "Peer", "Ratio", "At most", ""): [
        rivals.competition,
        rivals.growth_curves,
        rivals.allen_cahn,
        rivals.forward_burgers,
        rivals.start_up,
    ],
    ("Case", "Large", "Small", "Ratio", "At most", ""): [
        growth.observations,
        growth.groups,
        growth.large_field,
        growth.patches,
    ],
    ("Feature", "Command", "Python", ""): [features.fits, features.solves, features.saved_results],
}


def main() -> int:
    names = [part.__name__ for parts in TABLES.values() for part in parts]
    parser = argparse.ArgumentParser(prog="python -m benchmarks.speed", description=__doc__)
    parser.add_argument("parts", nargs="*", metavar="PART", help=f"any of {', '.join(names)} (default: all)")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--patient", action="store_true", help="let a peer finish even once it has clearly lost")
    parser.add_argument("--shared", type=Path, default=SHARED, help="the folder of public data (default: ../shared)")
    options = parser.parse_args()
    if unknown := set(options.parts) - set(names):
        parser.error(f"There is no part '{unknown.pop()}'.")
    if not (command := installed_command()):
        parser.error("The pinnpoint command is not installed. Run `pip install .` first.")
    has_missed = False
    for header, parts in TABLES.items():
        if parts := [part for part in parts if part.__name__ in (options.parts or names)]:
            print(f"\n{row(*header)}\n{row(*['---'] * len(header))}")
        for part in parts:
            with TemporaryDirectory() as scratch:
                try:
                    for found in part(
                        Bench(command, Path(scratch), options.shared.resolve(), options.seed, options.patient)
                    ):
                        print(found, flush=True)
                        has_missed |= not found.passed
                except Unavailable as reason:
                    print(f"{part.__name__} skipped: {reason}", file=sys.stderr)
    return int(has_missed)


if __name__ == "__main__":
    sys.exit(main())
