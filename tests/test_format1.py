"""Results saved in format 1, which every release must open. Never write these files again."""

import json
from pathlib import Path

import pytest

import pinnpoint

FOLDER = Path(__file__).with_name("format1")
# A point, and what the fit predicted there before it was saved: the value, and the ends of its band.
PREDICTED = {
    "formula": ({"t": 5}, [34.5876617, 34.4806733, 34.6946502]),
    "groups": ({"t": 2}, [1.09602612, 1.09240977, 1.09964248]),
    "lines": ({"t": 0.5, "x": 0.4}, [0.353997558, 0.353225127, 0.35476999]),
    "networks": ({"t": 5}, [34.4120862, 34.1900338, 34.6341385]),
    "grid": ({"t": 3.2, "x": 50, "y": 60}, [-0.156443072, -1.5250615, 1.21217536]),
}


@pytest.mark.parametrize("name", PREDICTED)
def test_it_opens_whole_and_predicts_as_it_did(name):
    result, (point, expected) = pinnpoint.load(FOLDER / name), PREDICTED[name]
    saved = json.loads((FOLDER / name / "result.json").read_text())
    assert saved["versions"]["format"] == 1
    assert saved.items() <= result.to_dict().items()
    predicted = (result.groups or [result])[-1].predict(**point, band=True)
    assert [*map(float, predicted.values())] == pytest.approx(expected, rel=1e-5)
    assert len(result.tables()["observations"]) == saved["observations"]["given"]


def test_its_formula_is_evaluated():
    function = pinnpoint.load(FOLDER / "formula").functions["F"]
    assert [*map(float, function.predict(N=20, band=True).values())] == pytest.approx([9.521776, 9.448844, 9.594708])
    assert function.sympy.subs("N", 20) == pytest.approx(9.521776)


def test_its_curve_is_evaluated_and_integrated_with_a_band_that_holds_the_truth(tmp_path):
    """The data came from N_t = 0.8 N (1 - N/50)."""
    result = pinnpoint.load(FOLDER / "networks")
    found = result.functions["F"].predict(N=20, band=True)
    assert [*map(float, found.values())] == pytest.approx([9.201091, 7.829731, 10.572452], rel=1e-4)
    later = result.simulate({"N": 10}, t=[0, 2], band=True)
    assert 25 < later["N_low"][1] < 27.66 < later["N_high"][1] < 30
    result.save(tmp_path)
    assert pinnpoint.load(tmp_path) == result
