"""The report, as a colleague's browser shows it."""

import base64
import re
import shutil
from dataclasses import replace
from functools import cache

import numpy as np
import pytest
from helpers import logistic, noisy
from playwright.sync_api import sync_playwright

import pinnpoint
from pinnpoint.inference.check import CONVERGED
from pinnpoint.results.building import failure
from pinnpoint.results.plots.fit import fit_panels
from pinnpoint.results.report import plates
from pinnpoint.results.report.page import render
from pinnpoint.results.report.pictures import Painter

T = np.linspace(0, 12, 25)
LOGISTIC = "N_t = r*N*(1 - N/K)"
NASTY = "<img src=x onerror=alert(1)>$\\a$ {{ 7*7 }} 日本 " + "long" * 30
QUIET = ["--disable-gpu", "--disable-quic", "--disable-background-networking", "--disable-component-update"]
FIRST, LAST = ["Equations", "Parameters", "Data against fit", "Residuals", "Checks"], ["How it was fitted"]
PROFILED = [*FIRST[:-1], "Profiles", "Checks"]


def wells(labels):
    curves = [noisy(logistic(T, rate=0.5 + i / 100, start=2 + i / 10), 0.02, i) for i in range(len(labels))]
    return {"t": np.tile(T, len(labels)), "N": np.concatenate(curves), "well": np.repeat(labels, len(T))}


def plate_with_hole():
    x, y = np.random.default_rng(0).uniform(-1, 1, (2, 300))
    return {"x": x, "y": y, "u": noisy(x**2 + y**2, 0.02)}


def waves():
    t, x = np.linspace(0, 2, 60), np.linspace(0, 2 * np.pi, 64, endpoint=False)
    return {"t": t, "x": x, "u": noisy(sum(np.exp(-0.3 * k**2 * t[:, None]) * np.sin(k * x) for k in (1, 2)), 0.01)}


FITS = {
    "ode": lambda: pinnpoint.fit("N_t = F(N)", {"t": T, "<b>$\\a$ 日本": noisy(logistic(T), 0.02)}, columns={"N": 2}),
    "groups": lambda: pinnpoint.fit(LOGISTIC, wells([*map(str, range(71)), NASTY]), each="well"),
    "poor": lambda: pinnpoint.fit("u_t = a", {"t": T, "u": noisy(np.sin(T), 0.05)}),
    "joint": lambda: pinnpoint.fit(LOGISTIC, wells(["a", "b", NASTY]), experiments="well"),
    "nested": lambda: pinnpoint.fit(
        LOGISTIC, wells([*"abcd"]) | {"plate": np.repeat([1, 2], 2 * len(T))}, each="plate", experiments="well"
    ),
    "weak": lambda: pinnpoint.fit("u_t = D*u_xx", waves()),
    "pde": lambda: pinnpoint.fit(
        "lap(u) = q", plate_with_hole(), inside=["x^2 + y^2 > 0.16"], patches=2, method="xpinn"
    ),
    "failed": lambda: failure(CONVERGED.failed(NASTY)),
}


@cache
def fitted(name):
    return FITS[name]()


@pytest.fixture(scope="module")
def browser():
    if not (chromium := shutil.which("chromium")):
        pytest.skip("There is no chromium on PATH.")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium, args=QUIET)


@pytest.fixture
def show(browser, tmp_path):
    """Opens some HTML, and afterwards checks that it asked for nothing and complained of nothing."""
    page, troubles, path = browser.new_page(), [], tmp_path / "report.html"
    for event in ("console", "pageerror", "dialog"):
        page.on(event, lambda trouble: troubles.append(trouble))
    page.on("request", lambda request: request.url.startswith(("data:", path.as_uri())) or troubles.append(request))

    def opened(html):
        path.write_text(html, encoding="utf-8")
        page.goto(path.as_uri())
        return page

    yield opened
    page.close()
    assert troubles == []


@pytest.mark.parametrize(
    ("name", "verdict", "sections", "images"),
    [
        ("ode", "The model fits", [*PROFILED, "Learned functions", *LAST], 4 + 3),
        ("pde", "The model fits", [*FIRST, "Fields and errors", "Patches and training", *LAST], 9),
        ("groups", "The model fits", [*FIRST, *LAST], 3 + 72 + 3),
        ("poor", "The model does not fit", [*FIRST, *LAST], 3),
        ("joint", "The model fits", [*PROFILED, *LAST], 1 + 3 + 2 + 2),
        ("nested", "The model fits", [*FIRST, *LAST], 4 + 2),
        ("weak", "The model fits", [*FIRST, "Fields and errors", *LAST], 7),
        ("failed", "The fit did not reach an answer", ["Checks"], 0),
    ],
)
def test_a_report_is_whole_offline_and_fits_a_phone(show, name, verdict, sections, images):
    result = fitted(name)
    page = show(render(result))
    assert page.inner_text("h1").startswith(verdict) and result.message in page.inner_text(".verdict")
    assert page.locator("h2").all_inner_texts() == sections
    assert page.evaluate("[...document.images].map(image => image.naturalWidth > 0)") == [True] * images
    assert page.locator(".formula code").count() == page.locator("script").count() == 0
    page.evaluate("document.querySelectorAll('details').forEach(part => part.open = true)")
    for width in (1200, 360):
        page.set_viewport_size({"width": width, "height": 800})
        assert page.evaluate("document.documentElement.scrollWidth") == width
    assert page.evaluate("[...document.querySelectorAll('.tall')].every(box => box.scrollWidth <= box.clientWidth)")


def test_users_text_stays_text_in_the_page_and_in_a_notebook(show):
    for html in (render(fitted("joint")), '<meta charset="utf-8">' + fitted("joint")._repr_html_()):
        page = show(html)
        assert page.locator(".groups tbody th").all_inner_texts()[-1] == f"well = {NASTY}"
        above, below = (part.bounding_box() for part in page.locator("mfrac").first.locator("> mrow").all())
        assert above["y"] + above["height"] <= below["y"]


def drawings(html):
    return [base64.b64decode(code).decode() for code in re.findall(r'base64,([^"]+)', html)]


def test_a_columns_name_stays_text_on_an_axis():
    assert "&lt;b&gt;$\\a$ 日本 (N)</text>" in drawings(render(fitted("ode")))[0]


def test_a_function_comes_with_its_band_and_rivals():
    result = fitted("ode")
    html = render(result)
    assert all(f">{label}</text>" in drawings(html)[-1] for label in ("95% band", "rival 1", "rival 3"))
    assert f"{result.functions['F'].alternatives[0].score:+.1f}" in html


@pytest.mark.parametrize("name", ["ode", "pde", "joint", "weak"])
def test_a_loaded_result_gives_the_report_that_was_saved(name, tmp_path):
    fitted(name).save(tmp_path)
    assert render(pinnpoint.load(tmp_path)) == (tmp_path / "report.html").read_text(encoding="utf-8")


def test_a_thumbnail_owes_nothing_to_the_one_before():
    first, second = (fit_panels(fitted(name)._predictor)[0] for name in ("ode", "poor"))
    after, alone = (Painter({}).thumbnails(panels)[-1].source + '"' for panels in ([first, second], [second]))
    assert re.findall(r'"M [^"]*"|>[^<]+</text>', *drawings(after)) == re.findall(
        r'"M [^"]*"|>[^<]+</text>', *drawings(alone)
    )


def test_of_too_many_groups_the_worst_are_drawn_and_a_failed_one_is_listed(monkeypatch):
    monkeypatch.setattr(plates, "MOST_PICTURES", 2)
    result, failed = fitted("joint"), pinnpoint.Result("not_converged", "Too few rows.", group={"well": "empty"})
    groups = [*result.groups[:2], replace(result.groups[2], status="poor_fit", group={"well": "c"}), failed]
    html = render(replace(result, groups=groups))
    assert re.findall(r"<figcaption>well = (\w+)", html) == ["a", "c"]
    assert "Shown for 2 of 3 groups" in html and "Too few rows." in html


def test_an_equation_too_long_to_typeset_is_shown_as_typed():
    text = "u_t = " + " + ".join(["u"] * 300)
    assert f"<code>{text}</code>" in render(pinnpoint.Result("ok", "", equations=[text]))
