import numpy as np
import pytest
from analysis.browser import FIGURES, RANKING
from analysis.cases import FLOWERS, MIXED, ask, write_flowers, xor_grid


def test_charts_are_drawn_offline_and_follow_the_filters(trellis, browser):
    results = trellis.run(MIXED)
    browser.open_report(trellis, results)
    assert (
        browser.value("document.querySelector('h1').textContent") == "Which rate suits the curve?"
    )
    assert results.attribute("digest") in browser.value("document.body.innerText")
    figures = dict(browser.value(FIGURES))
    assert {"Learning curves", "The fitted curve", "Heat map"} < set(figures)
    assert "train_loss by optimizer.lr" in figures
    assert min(figures.values()) > 100

    best = ask(trellis, "summary", results)[0]
    _, activation, rate, median, *_ = browser.value(RANKING)[0]
    assert (activation, float(rate)) == (best["model.activation"], best["optimizer.lr"])
    assert float(median) == pytest.approx(best["median"], rel=1e-3)

    lines = "Chart.getChart(document.querySelector('#figures canvas')).data.datasets.length"
    assert browser.value(lines) == 2
    browser.click("relu")
    assert [row[1] for row in browser.value(RANKING)] == ["relu"] * 4
    assert browser.value(lines) == 1

    scale = "Chart.getChart(document.querySelector('#figures canvas')).scales.x.type"
    assert browser.value(scale) == "linear"
    browser.click("log x")
    assert browser.value(scale) == "logarithmic"

    assert browser.complaints() == []
    assert [url for url in browser.requests() if not url.startswith(("file:", "data:"))] == []


def test_other_choices_and_filters_draw_without_a_complaint(trellis, browser):
    browser.open_report(trellis, trellis.run(MIXED))
    browser.value("""for (const select of document.querySelectorAll("select")) {
      select.selectedIndex = select.options.length - 1;
      select.onchange();
    }
    for (const chip of document.querySelectorAll("#filters button:last-child")) chip.click();""")
    assert browser.complaints() == []


def test_many_variants_are_listed_best_first(trellis, browser):
    variants = "".join(f"[optimizer.v{n}]\ntype = sgd\nlr = {n / 50}\n" for n in range(1, 10))
    results = trellis.run(xor_grid(3, variants, epochs=20))
    browser.open_report(trellis, results)
    points = "Chart.getChart(document.querySelector('#sensitivity canvas')).data.datasets[0].data"
    medians = [row["median"] for row in ask(trellis, "summary", results)]
    assert browser.value(f"{points}.map((point) => point.x)") == pytest.approx(medians, rel=1e-4)
    assert browser.complaints() == []


def test_the_short_ranking_has_each_variant_and_the_heat_map_only_what_applies(trellis, browser):
    rates = "lr = logspace(0.01, 0.1, 8)"
    variants = f"[optimizer.adam]\n{rates}\n[optimizer.sgd]\n{rates}\n[optimizer.least_squares]"
    results = trellis.run(
        "[dataset.runge]\n[model.mlp]\n[train]\nepochs = 200\n" + variants,
    )
    assert "sgd" not in [row["optimizer.type"] for row in ask(trellis, "summary", results)[:6]]
    browser.open_report(trellis, results)
    assert {row[1] for row in browser.value(RANKING)} == {"adam", "sgd", "least_squares"}
    heat_map = "Chart.getChart(document.querySelector('[aria-label^=Heat]'))"
    assert browser.value(f"{heat_map}.data.datasets[0].data.length") == 16
    # Each label stands under its column, though not every column has room for one.
    browser.open(results.path.with_suffix(".html"), width=400)
    left, width, first, labels = browser.value(
        f"(x => [x.left, x.width, x.getPixelForValue(0), x.ticks.length])({heat_map}.scales.x)"
    )
    assert labels < 8 and first == pytest.approx(left + width / 16, abs=1)


def test_confusions_count_every_row_of_a_table_whose_classes_take_turns(trellis, browser):
    rows = np.arange(1500)
    # One row of the first class in ten looks like the second.
    looks = np.eye(3)[np.where(rows % 30 == 0, 1, rows % 3)]
    lines = [f"{a},{b},{c},{'xyz'[row % 3]}\n" for row, (a, b, c) in enumerate(looks)]
    trellis.write("flowers.csv", "a,b,c,kind\n" + "".join(lines))
    keys = ["dataset.validation=0", "dataset.test=0", "experiment.seeds=1", "optimizer.type=adam"]
    browser.open_report(trellis, trellis.run(FLOWERS, *(f"--set={key}" for key in keys)))
    shares = browser.value("report.pictures[0].figures[0].rasters[0].values")
    assert shares == [0.9, 0.1, 0, 0, 1, 0, 0, 0, 1]


@pytest.mark.parametrize("rate", [0.1, 1e200])
def test_a_lone_run_has_a_report_even_if_it_diverged(trellis, browser, rate):
    browser.open_report(trellis, trellis.run(xor_grid(1, f"type = sgd\nlr = {rate}", epochs=5)))
    assert browser.value(RANKING)[0][-1] == f"{int(rate > 1)} / 1"
    assert browser.complaints() == []


def test_a_figure_can_be_saved(trellis, browser):
    browser.open_report(trellis, trellis.run(xor_grid(2, "type = sgd", epochs=9)))
    folder = {"downloadPath": str(trellis.folder)}
    browser.call("Browser.setDownloadBehavior", behavior="allow", **folder)
    browser.click("PNG")
    while all(it["state"] == "inProgress" for it in browser.heard("Page.downloadProgress")):
        browser.events.append(browser.receive())
    assert (trellis.folder / "grid1-Learning-curves.png").read_bytes().startswith(b"\x89PNG")


def test_users_text_stays_text(trellis, browser):
    tag = "</script><b id=made>"
    write_flowers(trellis, f"{tag},<!--<script>,kind", (tag, "'", '"'))
    grid = f'; {tag} $& {{{{data}}}}?\n{FLOWERS}\n[variables]\nnote = "{tag}", plain'
    browser.open_report(trellis, trellis.run(grid))
    assert browser.value("document.querySelector('h1').textContent") == tag + " $& {{data}}?"
    assert tag in browser.value(RANKING)[0]
    assert "Decision regions" in dict(browser.value(FIGURES))
    assert browser.value("document.getElementById('made')") is None
    assert browser.complaints() == []


def test_missing_or_changed_data_is_named_in_place_of_the_pictures(trellis, browser):
    write_flowers(trellis)
    results = trellis.run(FLOWERS)
    write_flowers(trellis, kinds=("tulip", "rose", "iris"))
    for reason in ("its data has changed", "flowers.csv"):
        browser.open_report(trellis, results)
        assert reason in browser.value("document.getElementById('figures').innerText")
        assert "Decision regions" not in dict(browser.value(FIGURES))
        (trellis.folder / "flowers.csv").unlink(missing_ok=True)


def test_a_grid_too_large_for_the_page_keeps_its_best_settings(trellis, browser):
    grid = xor_grid(1, "type = sgd\nlr = logspace(1e-3, 1, 500)\nmomentum = 0..0.9 step 0.03", 3)
    results = trellis.run(grid)
    browser.open_report(trellis, results)
    assert results.path.with_suffix(".html").stat().st_size < 5e6
    assert "of the 15500 settings" in browser.value("document.body.innerText")
    # The rates that learn least are on the page too.
    rates = "settings.map((setting) => Number(axes[0].text(setting)))"
    assert browser.value(f"Math.min(...{rates})") < 0.002
    (best,) = ask(trellis, "summary", results, "--top", "1")
    assert float(browser.value(RANKING)[0][3]) == pytest.approx(best["median"], rel=1e-3)
    assert browser.complaints() == []


def test_the_page_holds_no_absolute_path(trellis):
    write_flowers(trellis)
    for name in ("north", "south"):
        (trellis.folder / name).mkdir()
        (trellis.folder / name / "flowers.csv").hardlink_to(trellis.folder / "flowers.csv")
    grid = FLOWERS.replace("flowers.csv", f"{trellis.folder}/flowers.csv")
    paths = f"{trellis.folder}/north/flowers.csv, south/flowers.csv"
    results = trellis.run(grid, f"--set=dataset.path={paths}", "--set=train.epochs=1")
    # The page then has to say that a picture's data is gone.
    (trellis.folder / "south/flowers.csv").unlink()
    trellis("report", results.path)
    page = results.path.with_suffix(".html").read_text()
    assert trellis.folder.name not in page and trellis.folder.parent.name not in page
    assert '"north/flowers.csv"' in page and '"south/flowers.csv"' in page
    assert "A picture cannot be drawn" in page
