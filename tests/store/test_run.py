"""What `trellis run` says, refuses and leaves alone."""

import os
import pty
import re
import signal
import subprocess

import h5py
import pytest
from store.store_support import GRID, TABLE_GRID, names_in, sets, start


def test_it_describes_the_grid_then_ends_with_the_table(trellis):
    trellis.write("first.ini", GRID)
    done = trellis("run", "first.ini")
    assert re.match(r"model.hidden +3, 5\noptimizer.lr +0.01, 0.001\n.*6 seeds", done.stderr)
    assert "train_loss" in done.stdout
    with h5py.File(trellis.folder / "results/first.h5") as file:
        assert done.stdout.endswith(f"results/first.h5, digest {file.attrs['digest']}\n")
    assert names_in(trellis.folder / "results") == ["first.h5"]


def test_a_dry_run_predicts_the_size_and_writes_nothing(trellis):
    trellis.write("g.ini", GRID)
    options = sets(experiment__seeds="1..500", train__epochs=150)
    plan = trellis("run", "g.ini", "--dry-run", *options).stdout
    assert names_in(trellis.folder) == ["g.ini"]
    megabytes = float(re.search(r"2,000 runs, about ([\d.]+) MB", plan)[1])
    trellis("run", "g.ini", *options)
    assert (trellis.folder / "results/g.h5").stat().st_size == pytest.approx(
        megabytes * 1e6, rel=0.1
    )
    assert "2,000 runs reused, 0 runs" in trellis("run", "g.ini", "--dry-run", *options).stdout


WIDE = {"dataset__type": "random_labels", "dataset__inputs": 300, "dataset__points": 4}


@pytest.mark.parametrize(
    ("keys", "error"),
    [
        ({"train__epochs": "100, 10007"}, 0.05),
        (WIDE | {"dataset__scale": "standard", "model__hidden": "none", "train__epochs": 2}, 0.1),
        # This table is deflated, and how well it shrinks depends on its values.
        ({"train__epochs": "100, 1009, 3001", "train__record_every": "auto, 7"}, 0.35),
    ],
)
def test_the_size_is_predicted_for_uneven_recordings_and_scaled_data(trellis, keys, error):
    small = {"dataset__type": "xor", "model__hidden": 2, "experiment__seeds": "1..100"}
    trellis.write("g.ini", GRID)
    said = trellis("run", "g.ini", *sets(**small | keys)).stderr
    expected = float(re.search(r"about ([\d.]+) MB", said)[1]) * 1e6
    assert (trellis.folder / "results/g.h5").stat().st_size == pytest.approx(expected, rel=error)


@pytest.mark.parametrize(
    ("grid", "place"),
    [(GRID.replace("lr =", "lrr ="), r"g.ini:11.*lrr"), (TABLE_GRID, r"g.ini:6.*path")],
)
def test_a_wrong_experiment_leaves_the_results_untouched(trellis, grid, place):
    trellis.write("g.ini", GRID)
    trellis("run", "g.ini")
    before = (trellis.folder / "results/g.h5").read_bytes()
    trellis.write("g.ini", grid)
    assert re.search(place, trellis("run", "g.ini", status=2).stderr)
    assert (trellis.folder / "results/g.h5").read_bytes() == before
    assert names_in(trellis.folder / "results") == ["g.h5"]


@pytest.mark.parametrize(
    "option",
    ["--threads=0", "--threads=-1", "--threads=two", "--shard=2/2", "--shard=1", "--shard=-1/2"]
    + ["--checkpoint-every=0", "--reuse=absent.h5", "-o.", "-og.ini/out.h5"],
)
def test_a_bad_option_is_refused(trellis, option):
    trellis.write("g.ini", GRID)
    trellis("run", "g.ini", option, status=2)
    assert names_in(trellis.folder) == ["g.ini"]


def test_results_are_not_taken_for_an_experiment(trellis):
    assert "give the experiment's INI" in trellis("run", trellis.run(GRID).path, status=2).stderr


def test_it_overwrites_no_file_that_it_cannot_read(trellis):
    trellis.write("notes.txt", "precious")
    with h5py.File(trellis.folder / "other.h5", "w") as file:
        file["x"] = [1, 2]
    whole = trellis.run(GRID).path
    (trellis.folder / "cut.h5").write_bytes(whole.read_bytes()[:9000])
    with h5py.File(whole, "r+") as file:
        file.attrs["format_version"] = 3
    causes = {"notes.txt": "not a Trellis", "other.h5": "not a Trellis", "cut.h5": "damaged"}
    for name, cause in (causes | {whole.name: "format 3"}).items():
        before, names = (trellis.folder / name).read_bytes(), names_in(trellis.folder)
        assert cause in trellis("run", "grid1.ini", "-o", name, status=2).stderr
        assert (trellis.folder / name).read_bytes() == before
        assert names_in(trellis.folder) == names


def test_a_rewritten_output_keeps_its_links_and_permissions(trellis):
    results = trellis.run(GRID)
    results.path.chmod(0o640)
    (trellis.folder / "link.h5").symlink_to(results.path.name)
    trellis("run", "grid1.ini", "-o", "link.h5", *sets(experiment__seeds="1..7"))
    assert (trellis.folder / "link.h5").is_symlink()
    assert len(results["run"]) == 28
    assert results.path.stat().st_mode & 0o777 == 0o640


@pytest.mark.parametrize(
    "keys",
    [
        {"experiment__seeds": "1..1e12"},
        {"model__hidden": "1000000x1000000"},
        {"experiment__seeds": "1..100000", "train__epochs": 500000, "train__record_every": 1},
    ],
)
def test_a_grid_past_a_limit_is_refused(trellis, keys):
    assert re.search("limit|at most", trellis.refusal(GRID, *sets(**keys)))
    assert names_in(trellis.folder) == ["refused.ini"]


ENDLESS = sets(train__epochs=10**9)


def test_a_terminal_gets_a_bar_with_the_time_left(trellis):
    ours, theirs = pty.openpty()
    command = [trellis.program, "run", trellis.write("g.ini", GRID), "--threads=1", *ENDLESS]
    with subprocess.Popen(command, cwd=trellis.folder, stderr=theirs) as runner:
        os.close(theirs)
        shown = b""
        try:
            while b"left" not in shown and len(shown) < 5000:
                shown += os.read(ours, 1000)
        finally:
            runner.kill()
    os.close(ours)
    assert re.search(rb"\r\[#* *\] +\d+%  0 of 24 runs, .* left", shown)


def test_a_log_gets_plain_lines(trellis):
    with start(trellis, "run", trellis.write("g.ini", GRID), "--threads=1", *ENDLESS) as runner:
        line = next(line for line in runner.stderr if "%" in line)
        runner.send_signal(signal.SIGKILL)
    assert re.fullmatch(r" +\d+%  0 of 24 runs(, .* left)?\n", line)
