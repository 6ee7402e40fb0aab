"""Price files, their features, and windows that never look ahead."""

import datetime
import random

import numpy as np
import pytest

DATES = np.busday_offset("1999-10-01", np.arange(271)).astype(datetime.date)
CLOSE = np.round(2000 * np.exp(np.random.default_rng(1).normal(0, 0.01, 271).cumsum()), 2)
PRICES = np.round(np.column_stack([CLOSE + 3, CLOSE + 9, CLOSE - 7, CLOSE]), 2)
HEADER = "Date,Open,High,Low,Close"


def lines(prices=PRICES, date="%Y-%m-%d", number="{}"):
    spell = date if callable(date) else lambda day: f'"{day.strftime(date)}"'
    return [
        ",".join([spell(day), *map(number.format, row)])
        for day, row in zip(DATES, prices, strict=True)
    ]


def keys_for(datasets, rows, header=HEADER):
    return {"path": datasets.write("prices.csv", "\n".join([header, *rows]))}


def features(today):
    change = CLOSE[1 : today + 1] / CLOSE[:today] - 1
    means = [change[-span:].mean() for span in (5, 10, 30)]
    return [*PRICES[today, [1, 2, 3, 0]], change[-1], *means, *change[-2:-7:-1]]


def test_windows_follow_one_another(datasets):
    runs = datasets.runs("prices", scale="none", **keys_for(datasets, lines()))
    for run, start in zip(runs, [30, 165], strict=True):
        assert run.sizes == [80, 0, 25]
        days = np.arange(start, start + 105)
        inputs = np.vstack([run.train.x, run.test.x])
        np.testing.assert_allclose(inputs, [features(day) for day in days], atol=1e-15)
        targets = np.vstack([run.train.y, run.test.y]).ravel()
        assert (targets == np.where(CLOSE[days + 1] > CLOSE[days], 1, -1)).all()
    assert len(datasets.runs("prices", **keys_for(datasets, lines()[:-1]))) == 1
    assert len(datasets.runs("prices", stride=25, **keys_for(datasets, lines()))) == 6


def test_later_days_change_no_earlier_input(datasets):
    before = datasets("prices", **keys_for(datasets, lines()))
    changed = PRICES.copy()
    changed[120:] *= 3
    after = datasets("prices", **keys_for(datasets, lines(changed)))
    assert (before.train.x == after.train.x).all()
    assert (before.test.x[:10] == after.test.x[:10]).all()
    assert (before.test.x[10] != after.test.x[10]).any()
    np.testing.assert_allclose(before.train.x.std(0), 1)
    assert set(before.train.y.ravel()) == {-1, 1}


def test_validation_is_the_end_of_the_training_days(datasets):
    whole, cut = datasets.runs("prices", window=1, scale="none", validation="0, 0.25")
    assert (whole.train.x == np.vstack([cut.train.x, cut.validation.x])).all()
    assert "generated" in whole.line


def with_holidays():
    rows = lines()
    rows.insert(1, "1999-10-02,null,null,null,null")
    rows.insert(2, "1999-10-03" + f",{CLOSE[0]}" * 4)
    return [*rows, "2001-01-01,0,0,0,0"]


FORMS = {
    "newest first": lines()[::-1],
    "shuffled": random.Random(1).sample(lines(), len(DATES)),
    "holidays": with_holidays(),
    "thousands": lines(number='"{:,.2f}"'),
    "dollars": lines(number="${}"),
    "spreadsheet days": lines(date=lambda day: str(day.toordinal() - 693594))[::-1],
} | {
    date: lines(date=date)[::-1]
    for date in [
        *("%d/%m/%Y", "%m/%d/%Y", "%d.%m.%y", "%y-%m-%d", "%Y%m%d", "%Y年%m月%d日"),
        *("%d-%b-%y", "%a, %B %d, %Y", "%Y-%m-%d 00:00:00-05:00"),
    ]
}


@pytest.mark.parametrize("form", FORMS)
def test_every_form_is_the_same_series(datasets, form):
    clean = datasets("prices", **keys_for(datasets, lines()))
    assert datasets("prices", **keys_for(datasets, FORMS[form])).hash == clean.hash


def test_other_headers(datasets):
    clean = datasets("prices", **keys_for(datasets, lines())).hash
    several = "Price,Open,High,Low,Close\nTicker,X,X,X,X\nDate,,,,"
    assert datasets("prices", **keys_for(datasets, lines(), several)).hash == clean
    german = keys_for(datasets, lines(), "Tag,Erster,Hoch,Tief,Schluss")
    assert "set `high`" in datasets.refusal("prices", **german)
    assert datasets("prices", open=2, high="hoch", low="Tief", close=5, **german).hash == clean
    assert "high is below" in datasets.refusal("prices", open=2, high=4, low=3, close=5, **german)


@pytest.mark.parametrize(
    ("rows", "words"),
    [
        (lines()[:135], "needs 136 trading days, and there are 135"),
        ([*lines(), lines()[3]], "line 5 has this day too"),
        ([*lines(), "soon,1,2,1,1"], "line 273, column 1 'Date': 'soon' is not a date"),
        ([*lines(), "2001-01-01,1,,1,1"], "missing = drop"),
        ([*lines(), "2001-01-01,1,2,-1,1"], "above 0"),
        (["02/01/2024,1,2,1,1", "01/02/2024,1,3,1,1"], "no clear order"),
    ],
)
def test_bad_price_files_are_refused(datasets, rows, words):
    assert words in datasets.refusal("prices", **keys_for(datasets, rows))


def test_new_rows_reach_the_last_day(datasets):
    data = datasets("prices", keys_for(datasets, lines()[:32])["path"], window=1)
    np.testing.assert_allclose(data.new_rows, features(30) + features(31), atol=1e-15)


def test_public_price_files_agree_where_they_overlap(datasets, public_data):
    keys = {"scale": "none", "window": 1, "test_days": 6000}
    gbk = public_data / "prices/sse_1990_2018_gbk_newest_first.csv"
    assert "encoding" in datasets.refusal("prices", path=gbk, **keys)
    older = datasets("prices", path=gbk, encoding="gbk", **keys)
    newer = datasets("prices", path=public_data / "prices/sse_1997_2024_yahoo_null.csv", **keys)
    assert "from 1990-12-19 to 2018-04-13" in older.line
    assert "from 1997-07-21 to 2024-07-19" in newer.line
    # The close of 16 October 2007 is the index's highest.
    peaks = [run.test.x[run.test.x[:, 2].argmax()] for run in (older, newer)]
    assert peaks[0][2] == pytest.approx(6092.06, abs=0.01)
    np.testing.assert_allclose(*peaks, rtol=1e-3, atol=1e-5)
