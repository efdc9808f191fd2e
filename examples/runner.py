"""What both papers' scripts share: their flags, a cache that lets them resume, and the writing of their output."""

import argparse
import pickle
import sys
from pathlib import Path

from matplotlib.figure import Figure


def flags(description, studies, runs):
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("out", type=Path, help="a folder for the tables, the figures and the finished fits")
    parser.add_argument("--runs", type=positive, help=f"runs of each experiment (default: {runs})")
    parser.add_argument("--authors", action="store_true", help="train by the authors' recipe, not by ours")
    parser.add_argument("--steps", type=positive, help="training steps, in place of the recipe's own number")
    parser.add_argument("--quick", action="store_true", help="a trial of every table and figure, too short to trust")
    parser.add_argument("--studies", nargs="+", choices=studies, default=studies, help="only these, and the first")
    return parser


def positive(text):
    if (number := int(text)) < 1:
        raise argparse.ArgumentTypeError("must be 1 or more")
    return number


def folder_for(options, *others):
    """Each choice of flags that changes a fit has a folder of its own."""
    words = ["authors" if options.authors else "ours", *["quick"] * options.quick, *others]
    return options.out / "-".join(words + [f"{options.steps}-steps"] * bool(options.steps))


def cached(path, work, *arguments):
    """What `work` returns, from an earlier call if there was one. A pickle runs code, so use only your own folder."""
    if not path.exists():
        path.parent.mkdir(parents=True, exist_ok=True)
        path.with_suffix(".part").write_bytes(pickle.dumps(work(*arguments)))
        path.with_suffix(".part").replace(path)
    return pickle.loads(path.read_bytes())


def finished(result):
    if result.interrupted:
        sys.exit("Interrupted. The same command carries on from here.")
    return result


def panels(rows, columns, width=3.0, height=2.3, **shared):
    figure = Figure(figsize=(width * columns, height * rows), layout="constrained")
    return figure, figure.subplots(rows, columns, squeeze=False, **shared)


def write(folder, outputs):
    """Figures go to PNG files, and tables to CSV files and the screen."""
    folder.mkdir(parents=True, exist_ok=True)
    for name, output in outputs:
        if isinstance(output, Figure):
            output.savefig(folder / f"{name}.png", dpi=90)
        else:
            output.to_csv(folder / f"{name}.csv")
            print(f"\n{name}\n{output.to_string(float_format='{:.4g}'.format)}")
    print(f"\nThe tables and figures are in {folder}.")
