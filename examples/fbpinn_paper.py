"""Every table and figure of "Towards Model Discovery Using Domain Decomposition and PINNs"."""

from dataclasses import replace

import numpy as np
import pandas as pd
from fbpinn_runs import MODELS, NETWORKS, STUDIES, TIMES, WINDOWS, Trial, energy, measure, run
from runner import cached, flags, folder_for, panels, write

COLOURS = {"pinn": "C0", "fbpinn": "C1", "default": "C2", "floor": "0.5"}
CELL = ["model", "window"]


def main():
    options = flags(__doc__, list(STUDIES), "30, or 1 with --authors").parse_args()
    folder, steps = folder_for(options), options.steps or (2 if options.quick else None)
    draws, studies = range(options.runs or (1 if options.quick or options.authors else 30)), {}
    for name in dict.fromkeys(["cells", *options.studies]):
        rows, trials = [], [t for t in STUDIES[name] if not options.quick or name == "cells" or t.window == "0-10"]
        for draw in draws:
            print(f"{name}: draw {draw + 1} of {len(draws)}", flush=True)
            for trial in trials:
                arguments = trial, draw, options.authors, steps, 3 if options.quick else 21
                record = cached(folder / "fits" / f"{draw} {' '.join(map(str, trial))}.pickle", run, *arguments)
                rows.append({**trial._asdict(), "draw": draw, **record})
        studies[name] = pd.DataFrame(rows)
    write(folder, (output for name, table in studies.items() for output in REPORTS[name](table)))


def cells(table):
    views = table.dropna(subset="views").set_index(["window", "method"])["views"]
    capacity = table[table.model == "growth"].groupby(["method", "window"], sort=False)["C"]
    yield "table2-capacity", capacity.agg(["median", "std"])
    yield "parameters", table.groupby([*CELL, "method"], sort=False)[[*MODELS["survival"].truth]].median().dropna()
    yield "mse", compared(table, CELL)
    yield "figure1-windows", windows(views)
    yield "figure2-solutions", solutions()
    yield "figure3-parameters", parameters(table)
    yield "figure4-energy", energies(views)
    yield "energy", energy_errors(table)
    yield "figure5-mse", errors(table)
    yield "figure6-solutions", fits(views)
    yield "figure7-landscapes", landscapes(views)
    rises = {key: np.median(view["landscape"].values) for key, view in views.items()}
    yield "landscapes", pd.Series(rises, name="median loss").unstack()


def compared(table, by):
    """Median errors, and how often FBPINN beats PINN on the same data."""
    paired = table.pivot(index=[*by, "draw"], columns="method", values="mse")
    paired = paired.assign(ratio=paired.fbpinn / paired.pinn, wins=paired.fbpinn < paired.pinn).groupby(by)
    return paired.agg({"pinn": "median", "fbpinn": "median", "ratio": "median", "wins": "sum"})


def floor(table):
    medians = table.pivot_table("mse", CELL, "method", "median")
    yield "floor", medians.assign(ratio=medians["default"] / medians["floor"])
    yield "floor", errors(table)


def noise(table):
    figure, axes = panels(1, 3, sharey=True)
    for ax, (window, own) in zip(axes[0], table.groupby("window", sort=False), strict=False):
        for method, rows in own.groupby("method", sort=False):
            quartiles(ax, rows, "noise", method, COLOURS[method])
        ax.set(title=f"coexistence, data on {window}")
    axes[0, 0].legend()
    yield "figure8-noise", figure
    yield "noise", compared(table, ["window", "noise"])


def overlap(table):
    figure, axes = panels(1, 3, sharey=True)
    for ax, (model, own) in zip(axes[0], table.groupby("model", sort=False), strict=False):
        for index, (window, rows) in enumerate(own.groupby("window", sort=False)):
            quartiles(ax, rows, "wo", f"data on {window}", f"C{index + 3}")
        ax.set(title=model)
    axes[0, 0].legend(fontsize="small")
    yield "overlap", figure
    yield "overlap", table.pivot_table("mse", CELL, "wo", "median")


def stability(table):
    yield "stability", table.pivot_table("mse", ["points", "layers", "wi"], "method", "median")


def quartiles(ax, rows, along, label, colour):
    low, middle, high = (rows.groupby(along).mse.quantile(share) for share in (0.25, 0.5, 0.75))
    ax.semilogy(middle, "o-", color=colour, label=label)
    ax.fill_between(middle.index, low, high, color=colour, alpha=0.2, linewidth=0)
    ax.set(xlabel=along, ylabel="MSE")


def boxes(ax, table, column, at):
    """A box for each method, side by side around one place."""
    for index, (method, rows) in enumerate(table.groupby("method", sort=False)):
        lines = {f"{part}props": {"color": COLOURS[method]} for part in ("box", "whisker", "cap", "median")}
        place, label = [at + 0.36 * index - 0.18], method if at == 0 else None
        ax.boxplot(rows[column], positions=place, widths=0.3, showfliers=False, label=label, **lines)


def windows(views):
    figure, axes = panels(1, 3, sharey=True)
    for ax, window in zip(axes[0], WINDOWS, strict=True):
        views[window, "fbpinn"]["windows"].plot(ax).set(title=f"data on {window}")
    return figure


def solutions():
    figure, axes = panels(1, 3, sharey=True)
    for ax, (name, model) in zip(axes[0], MODELS.items(), strict=True):
        ax.plot(TIMES, model.solve(TIMES).T)
        ax.legend(model.start)
        ax.axvspan(0, 10, color="C0", alpha=0.1)
        ax.axvspan(10, 24, color="0.5", alpha=0.1)
        ax.set(title=name, xlabel="t")
    return figure


def parameters(table):
    figure, axes = panels(2, 3, sharey=True)
    for row, model in zip(axes, ["coexistence", "survival"], strict=True):
        for ax, window in zip(row, WINDOWS, strict=True):
            truth = MODELS[model].truth
            for at, (name, value) in enumerate(truth.items()):
                boxes(ax, table[(table.model == model) & (table.window == window)], name, at)
                ax.hlines(value, at - 0.45, at + 0.45, "k", linewidth=0.8, label=None if at else "truth")
            ax.set(title=f"{model}, data on {window}", xticks=range(5), xticklabels=[*truth], ylim=(-0.05, 1.6))
    axes[0, 0].legend(fontsize="small")
    return figure


def energies(views):
    figure, axes = panels(1, 3, width=3.3, height=2.6)
    first = views["0-24", "pinn"]["energy"]
    truth = replace(first, values=energy(first.x[:, None], first.y, **MODELS["coexistence"].truth))
    maps = {"truth": truth} | {method: views["0-24", method]["energy"] for method in NETWORKS}
    for ax, (title, found) in zip(axes[0], maps.items(), strict=True):
        found.plot(ax).set(title=title)
        ax.plot(10 / 11, 40 / 33, "w+")  # the true steady state
    return figure


def energy_errors(table):
    """In how many draws the learned energy is a bowl, and how far its bottom is from the true steady state."""
    own = table[(table.model == "coexistence") & (table.window == "0-24")]
    determinant = own.a1 * own.b2 - own.a2 * own.b1
    offset = np.hypot((own.b2 - own.a2) / determinant - 10 / 11, (own.a1 - own.b1) / determinant - 40 / 33)
    own = own.assign(bowls=(determinant > 0) & (own.r * own.a2 * own.b1 > 0), offset=offset)
    return own.groupby("method").agg({"bowls": "sum", "offset": "median"})


def errors(table):
    figure, axes = panels(1, 3, sharey=True)
    for ax, (model, own) in zip(axes[0], table.groupby("model", sort=False), strict=False):
        for at, window in enumerate(WINDOWS):
            boxes(ax, own[own.window == window], "mse", at)
        ax.set(title=model, xticks=range(3), xticklabels=[*WINDOWS], xlabel="data window", yscale="log")
    axes[0, 0].set(ylabel="MSE")
    axes[0, 0].legend(fontsize="small")
    return figure


def fits(views):
    figure, axes = panels(1, 3, sharey=True)
    for ax, window in zip(axes[0], WINDOWS, strict=True):
        data = measure(Trial("coexistence", window, "pinn"), 0)
        ax.plot(data["t"], np.c_[data["u"], data["v"]], ".", color="0.75", markersize=3)
        ax.plot(TIMES, MODELS["coexistence"].solve(TIMES).T, "k--", linewidth=1)[0].set_label("truth")
        for method in NETWORKS:
            ax.plot(TIMES, views[window, method]["solution"].T, color=COLOURS[method])[0].set_label(method)
        ax.set(title=f"data on {window}", xlabel="t")
    axes[0, 0].legend(fontsize="small")
    return figure


def landscapes(views):
    figure, axes = panels(2, 3, width=3.3, height=2.5)
    for row, method in zip(axes, NETWORKS, strict=True):
        for ax, window in zip(row, WINDOWS, strict=True):
            views[window, method]["landscape"].plot(ax).set(title=f"log10 loss: {method}, {window}")
    return figure


REPORTS = {"cells": cells, "floor": floor, "noise": noise, "overlap": overlap, "stability": stability}

if __name__ == "__main__":
    main()
