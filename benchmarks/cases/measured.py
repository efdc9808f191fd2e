"""Real measurements, copied as they are. The references are those of the shared folder's data/README.md."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

from benchmarks import scoring
from benchmarks.case import Case, PerDraw, shared_file

RSS_LIMIT = 1e-3
LYNX_HARE_RELATIVE = {"alpha": 0.54016, "beta": 0.027165, "gamma": 0.79639, "delta": 0.023695}
# Values, with their standard errors.
INFLUENZA = {"beta": (1.6692, 0.0257), "gamma": (0.44345, 0.01557)}
EBOLA = {"R0": (5.15, 0.699), "tau": (14.3, 4.64)}  # the errors are the published 95% intervals' widths over 3.92
GAUSE = {
    "rc": (1.7349, 0.4005),
    "ra": (0.8104, 0.2182),
    "acc": (-0.007675, 0.002237),
    "aca": (-0.010787, 0.002324),
    "aac": (-0.001688, 0.001048),
    "aaa": (-0.005377, 0.001317),
}


def cases() -> Iterator[Case]:
    gause = copied(
        "gause",
        "gause/gause_1934_science_f02_03.csv",
        scoring.rss(3874.22, RSS_LIMIT),
        equations=["c_t = c*(rc + acc*c + aca*a)", "a_t = a*(ra + aac*c + aaa*a)"],
        data={
            "columns": {"t": "Day", "c": "Volume_Species1", "a": "Volume_Species2"},
            "where": {"Treatment": "Mixture"},
        },
    )
    lynx_hare = copied(
        "lynx-hare",
        "lynx_hare/hudson-bay-lynx-hare.csv",
        scoring.rss(594.745, RSS_LIMIT),
        equations=["H_t = (alpha - beta*L)*H", "L_t = (delta*H - gamma)*L"],
        data={"columns": {"t": "Year", "H": "Hare", "L": "Lynx"}},
    )
    yield from (gause, lynx_hare)
    yield replace(gause, name="gause-errors", score=scoring.published(GAUSE, 1e-3, 0.02))
    yield replace(
        lynx_hare,
        name="lynx-hare-relative",
        problem=lynx_hare.problem | {"data": lynx_hare.problem["data"] | {"noise": "relative"}},
        score=scoring.all_of(scoring.parameters(LYNX_HARE_RELATIVE, 1e-3), scoring.accepted),
    )
    yield copied(
        "influenza",
        "influenza/influenza_england_1978_school.csv",
        scoring.published(INFLUENZA, 1e-3, 0.02),
        equations=["S_t = -beta*S*I/N", "I_t = beta*S*I/N - gamma*I"],
        conditions=["S(t=0) = 762", "I(t=0) = 1"],
        parameters={"N": 763},
        data={"columns": {"t": "day", "I": "in_bed"}},
    )
    yield copied(
        "alpha-pinene",
        "alpha_pinene/pinene.csv",
        scoring.rss(19.8721, RSS_LIMIT),
        equations=[
            "y1_t = -(k1 + k2)*y1",
            "y2_t = k1*y1",
            "y3_t = k2*y1 - (k3 + k4)*y3 + k5*y5",
            "y4_t = k3*y3",
            "y5_t = k4*y3 - k5*y5",
        ],
        conditions=["y1(t=0) = 100", "y2(t=0) = 0", "y3(t=0) = 0", "y4(t=0) = 0", "y5(t=0) = 0"],
        data={
            "columns": {"y1": "alpha_pinene", "y2": "dipentene", "y3": "allo_ocimene", "y4": "pyronene", "y5": "dimer"}
        },
    )
    yield copied(
        "gas-oil",
        "gas_oil/gasoil.csv",
        scoring.rss(5.2366e-3, RSS_LIMIT),
        equations=["y1_t = -(k1 + k3)*y1^2", "y2_t = k1*y1^2 - k2*y2"],
        conditions=["y1(t=0) = 1", "y2(t=0) = 0"],
        data={},
    )
    yield copied(
        "ebola",
        "ebola/drc2014.csv",
        scoring.published(EBOLA, 0.02, 0.05),
        # A day's cases are taken as the rate at its middle, so the model's clock is half a day behind the file's.
        equations=[
            "S_t = -b*S*I/1e6",
            "E_t = b*S*I/1e6 - cases",
            "I_t = cases - I/7.41137",
            "b = R0/7.41137*exp(-k*max(t - 0.5 - tau, 0))",
            "cases = E/9.3128",
        ],
        conditions=["S(t=0.5) = 999999", "E(t=0.5) = 0", "I(t=0.5) = 1"],
        data={"noise": "poisson"},
    )
    yield copied(
        "warfarin",
        "dosing/warfarin.csv",
        scoring.parameters({"ka": 0.5014, "CL": 0.14153, "V": 7.6415}, 2e-3),
        equations=["A_t = -ka*A", "C_t = (ka*A - CL*(wt/70)^0.75*C)/(V*wt/70)"],
        conditions=["A(t=0) = Dose", "C(t=0) = 0"],
        parameters={"ka": {"min": 0.1}},  # with absorption and elimination swapped, the likelihood is a little higher
        data={"noise": "auto", "columns": {"C": "conc"}, "experiments": "id"},
    )
    for number, diffusivity, rate in ((12, 255, 0.0438), (20, 1042, 0.0641)):
        yield copied(
            f"scratch-{number}",
            f"scratch_assay/CellDensity_{number}.csv",
            scoring.all_of(
                scoring.parameters({"D": diffusivity}, 0.1, "D error"), scoring.parameters({"r": rate}, 0.03, "r error")
            ),
            equations=["u_t = D*u_xx + r*u*(1 - u/K)"],
            conditions=["u(t=0) = data", "u_x(x=25) = 0", "u_x(x=1875) = 0"],
            parameters={"K": 1.7e-3},
            data={"columns": {"t": "Time", "x": "Position", "u": "AvgDens"}},
        )


def copied(name: str, source: str, score: scoring.Scorer | PerDraw, data: dict[str, Any], **keys: Any) -> Case:
    problem = keys | {"data": {"file": "data.csv", "noise": "shared"} | data}
    return Case(name, problem, lambda _, shared: shared_file(shared, f"data/{source}").read_bytes(), score)
