"""Every table and figure of the paper on symbolic regression coupled with X-PINNs."""

from itertools import product

import numpy as np
import pandas as pd
import sympy as sp
from runner import cached, flags, folder_for, panels, write
from xpinn_runs import STUDIES, SUBDOMAINS, Trial, fit, reaction, run, simulate

from pinnpoint import diagnostics

U = sp.Symbol("u")
MEASURES = ["error of u", "error of u at the cuts", "error of F", "jump of u", "jump of flux", "seconds"]


def main():
    parser = flags(__doc__, list(STUDIES), "10 on clean data and 3 elsewhere, or 1 with --authors")
    parser.add_argument("--in-turn", action="store_true", help="train one subdomain at a time, as Algorithm 1 does")
    options = parser.parse_args()
    folder, field = folder_for(options, *["in-turn"] * options.in_turn), simulate(12 if options.quick else 100)
    runs = {}
    for name in dict.fromkeys(["clean", *options.studies]):
        count = options.runs or (1 if options.quick or options.authors else 10 if name == "clean" else 3)
        for trial, seed in product(STUDIES[name][: 1 if options.quick else None], range(count)):
            print(f"{trial}: run {seed + 1} of {count}", flush=True)
            path = folder / "fits" / f"{seed} {' '.join(map(str, trial))}.pickle"
            runs.setdefault(trial, []).append(cached(path, run, field, trial, seed, options, folder / "checkpoint"))

    def first_fit(trial):
        return fit(field, trial, 0, options, folder / "checkpoint")

    write(folder, outputs(field, runs, first_fit))


def outputs(field, runs, first_fit):
    clean, last = Trial(), field["u"][-1]
    noisy = {f"{t.noise}% noise": t for t in runs if t.noise}
    thinned = {f"{t.kept}% of each axis": t for t in runs if t.kept < 100}
    yield "figure1-snapshots", maps({f"u at t = {field['t'][i]:g}": field["u"][i] for i in (0, 50, 100)})
    yield "figure3-fields", against_truth(last, runs, "u")
    yield "figure4-function", against_truth(reaction(last), {clean: runs[clean]}, "F")
    yield "figure5-frobenius", frobenius(field, first_fit(clean))
    yield "figure6-ensemble", spreads({"u": (runs[clean], "u", last), "F(u)": (runs[clean], "F", reaction(last))})
    yield "table2-formulas", formulas({f"run {k}": record for k, record in enumerate(runs[clean], 1)})
    if noisy:
        yield "figure7-noise", spreads({name: (runs[t], "F", reaction(last)) for name, t in noisy.items()})
        yield "figure8-pod", spectra(field, {name: first_fit(t) for name, t in noisy.items()})
        yield "table3-noise", formulas({name: runs[t][0] for name, t in noisy.items()})
    if thinned:
        yield "figure9-thinning", maps({f"F(u), {name}": runs[t][0]["F"] for name, t in thinned.items()}, 0.4)
        yield "figure10-thinning", spreads({name: (runs[t], "F", reaction(last)) for name, t in thinned.items()})
        yield "table4-thinning", formulas({name: runs[t][0] for name, t in thinned.items()})
    rows = [t._asdict() | {"seed": k} | scores(record) for t, own in runs.items() for k, record in enumerate(own)]
    table = pd.DataFrame(rows).set_index([*Trial._fields, "seed"])
    yield "runs", table
    yield "medians", table.groupby([*Trial._fields], sort=False).median()


def scores(record):
    """With the number of subdomains whose formula is a*u - b*u^3, and the mean of a and of b over those."""
    terms = [sp.sympify(formula).as_coefficients_dict() for formula in record["formulas"].values()]
    right = np.array([[t[U], -t[U**3]] for t in terms if set(t) == {U, U**3}], float)
    a, b = right.mean(axis=0) if len(right) else (np.nan, np.nan)
    return {name: record[name] for name in MEASURES} | {"right terms": len(right), "a": a, "b": b}


def formulas(records):
    return pd.DataFrame({name: r["formulas"] for name, r in records.items()}).T.map(lambda f: sp.sympify(f).evalf(3))


def show(ax, title, values, reach=None, **style):
    reach = reach or np.abs(values).max()
    image = ax.imshow(values.T, origin="lower", **({"cmap": "RdBu_r", "vmin": -reach, "vmax": reach} | style))
    ax.figure.colorbar(image, ax=ax, shrink=0.8)
    ax.set(title=title, xlabel="x", ylabel="y")


def maps(fields, reach=None):
    figure, axes = panels(1, len(fields), width=2.8)
    for ax, (title, values) in zip(axes[0], fields.items(), strict=True):
        show(ax, title, values, reach)
    return figure


def against_truth(exact, runs, name):
    """At the last time, for the first run of each method: the field, the truth, the error, and a line across."""
    shown = {t: own[0][name] for t, own in runs.items() if t._replace(method="xpinn", width=1) == Trial()}
    figure, axes = panels(len(shown), 4, width=2.8)
    reach, line = np.abs(exact).max(), len(exact) // 4
    for row, (trial, found) in zip(axes, shown.items(), strict=True):
        show(row[0], f"{name} by {'wide ' * (trial.width > 1)}{trial.method}", found, reach)
        show(row[1], f"true {name}", exact, reach)
        show(row[2], "error / largest value", np.abs(found - exact) / reach, cmap="viridis", vmin=0, vmax=None)
        row[3].plot(exact[:, line], "k", found[:, line], "C3--")
        row[3].set(title=f"at y = {line} (truth in black)", xlabel="x")
    return figure


def frobenius(field, result):
    figure, axes = panels(1, 2, width=4, height=2.8)
    for label, (name, *halves) in SUBDOMAINS.items():
        for ax, quantity, exact in zip(axes[0], ["u", f"{name}(u)"], [field["u"], reaction(field["u"])], strict=True):
            reference = {axis: field[axis] for axis in "txy"} | {quantity: exact}
            error = diagnostics.error_over_time(result, reference, quantity, norm="frobenius", **within(field, halves))
            error.plot(ax, label=f"Ω{label}").set(title=quantity.replace(name, "F"))
    return figure


def spectra(field, results):
    figure, axes = panels(1, len(results), width=2.8, height=2.5, sharey=True)
    for ax, (title, result) in zip(axes[0], results.items(), strict=True):
        for index, (label, (_, *halves)) in enumerate(SUBDOMAINS.items()):
            spectrum = diagnostics.pod_spectrum(result, field, "u", **within(field, halves))
            ax.semilogy(spectrum.x[:15], spectrum.values["reference"][:15], color=f"C{index}", linewidth=0.8)
            ax.semilogy(spectrum.x[:15], spectrum.values["fit"][:15], ".", color=f"C{index}", label=f"Ω{label}")
        ax.set(title=title, xlabel="mode (lines: truth)")
    axes[0, 0].set(ylabel="share of the singular values")
    axes[0, 0].legend(fontsize="small")
    return figure


def within(field, halves):
    half = len(field["x"]) // 2
    return {axis: (k * half, (k + 1) * half - 1) for axis, k in zip("xy", halves, strict=True)}


def spreads(cases):
    """The mean and standard deviation over the runs at the last time, along the middle of each subdomain."""
    figure, axes = panels(len(cases), 4, width=2.6, height=1.7, sharex="col", sharey="row")
    for row, (title, (records, name, exact)) in zip(axes, cases.items(), strict=True):
        found, half = np.array([record[name] for record in records]), len(exact) // 2
        for ax, (label, (_, i, j)) in zip(row, SUBDOMAINS.items(), strict=True):
            x, y = np.arange(i * half, (i + 1) * half), j * half + half // 2
            mean, deviation = found[:, x, y].mean(axis=0), found[:, x, y].std(axis=0, ddof=min(len(found) - 1, 1))
            ax.plot(x, exact[x, y], "k", x, mean, "C3--", linewidth=1)
            ax.fill_between(x, mean - deviation, mean + deviation, color="C3", alpha=0.3, linewidth=0)
            ax.set(title=f"Ω{label}, y = {y}" if ax in axes[0] else "", xlabel="x" if ax in axes[-1] else "")
        row[0].set(ylabel=title)
    return figure


if __name__ == "__main__":
    main()
