"""No command writes over a file that it, or its experiment, reads."""

import os
import shutil

import h5py
import numpy as np
import pytest
from analysis.test_predict import write_bmp

GRID = """
    [dataset]
    type = csv
    path = "my data.csv"
    test_path = held.txt
    [model]
    type = mlp
    hidden = none
    init = given
    init.path = start.dat
    [optimizer.adam]
    [train]
    epochs = 1, 2
"""
READ = ["grid.cfg", "my data.csv", "held.txt", "start.dat"]
COMMANDS = {
    "summary": [],
    "compare": ["--by", "train.epochs"],
    "export": [],
    "report": [],
    "predict": ["--input", "new.csv"],
}


@pytest.fixture
def project(trellis):
    for name in ("my data.csv", "held.txt", "new.csv"):
        trellis.write(name, "x,y\n1,1.5\n2,2.5\n3,3.5\n4,4.5\n")
    trellis.write("start.dat", "0.5 0.25")
    trellis("run", trellis.write("grid.cfg", GRID), "-o", "out.h5")
    return trellis


def contents(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def refusal(trellis, *words):
    """The message of a refusal that changes no file."""
    before = contents(trellis.folder)
    message = trellis(*words, status=2).stderr
    assert contents(trellis.folder) == before
    return message


@pytest.mark.parametrize("command", COMMANDS)
def test_files_of_the_experiment_are_spared_under_any_name(project, command):
    words = (command, "out.h5", *COMMANDS[command], "-o")
    (project.folder / "here").symlink_to(".")
    for number, name in enumerate(READ):
        (project.folder / f"soft{number}").symlink_to(name)
        os.link(project.folder / name, project.folder / f"hard{number}")
        for spelling in (name, project.folder / "here" / name, f"soft{number}", f"hard{number}"):
            assert f"{name}, which the experiment reads" in refusal(project, *words, spelling)
    for _ in range(2):
        project(*words, "answer.out")


@pytest.mark.parametrize("command", COMMANDS)
def test_results_are_never_replaced_by_a_table_or_a_page(project, command):
    words = (command, "out.h5", *COMMANDS[command], "-o")
    shutil.copy(project.folder / "out.h5", project.folder / "backup")
    (project.folder / "link").symlink_to("backup")
    (project.folder / "running.parts").mkdir()
    (project.folder / "early").symlink_to("unfinished.h5")
    assert "is the input" in refusal(project, *words, "./out.h5")
    for name in ("backup", "link", "other.H5", "running", "running.parts/1.part", "early"):
        assert "results" in refusal(project, *words, name)


def test_default_names_are_checked_too(project):
    (project.folder / "out.html").symlink_to("held.txt")
    assert "held.txt" in refusal(project, "report", "out.h5")
    (project.folder / "results").mkdir()
    (project.folder / "results/grid.h5").symlink_to("../held.txt")
    assert "held.txt" in refusal(project, "run", "grid.cfg")


def test_commands_that_write_results_spare_their_inputs(project):
    for index in range(2):
        project("run", "grid.cfg", "--shard", f"{index}/2", "-o", f"{index}.h5")
    os.link(project.folder / "out.h5", project.folder / "same.h5")
    with h5py.File(project.folder / "out.h5") as file:
        run = file["id"][0].tobytes().decode()[:8]
    for words, own in [
        (("run", "grid.cfg", "--reuse", "out.h5"), "same.h5"),
        (("submit", "grid.cfg", "--jobs", "2"), "grid.cfg"),
        (("merge", "0.h5", "1.h5"), "new/../1.h5"),
        (("replay", "out.h5", run), "same.h5"),
    ]:
        assert "is the input" in refusal(project, *words, "-o", own)
        assert "which the experiment reads" in refusal(project, *words, "-o", "start.dat")
        assert "end the name in .h5" in refusal(project, *words, "-o", "runs.csv")


def test_results_that_are_the_data_of_a_grid_are_spared(trellis):
    first = trellis.run("""
        [experiment]
        seeds = 1..9
        [dataset.xor]
        [model.mlp]
        [optimizer.adam]
        [train]
        epochs = 1
    """)
    trellis.write(
        "second.ini",
        f"""
        [dataset.hdf5]
        path = {first.path}
        inputs = parameters/seed
        targets = metrics/train_loss
        [model.mlp]
        [optimizer.adam]
        [train]
        epochs = 1
        """,
    )
    assert "which the experiment reads" in refusal(trellis, "run", "second.ini", "-o", first.path)


def test_a_shard_knows_the_data_of_the_other_shards(project):
    project.write("more.csv", "x,y\n1,0.5\n2,2.5\n3,3.5\n4,4.5\n")
    paths = ("--set", "dataset.path=new.csv, more.csv", "--set", "train.epochs=1")
    project("run", "grid.cfg", *paths, "--shard", "0/2", "-o", "0.h5")
    for name in ("new.csv", "more.csv"):
        assert name in refusal(project, "export", "0.h5", "-o", name)


def test_a_copied_or_moved_project_keeps_its_files(project):
    copy = project.folder / "copy"
    copy.mkdir()
    shutil.copy(project.folder / "held.txt", copy)
    (project.folder / "grid.cfg").rename(copy / "grid.cfg")
    for name in ("held.txt", "grid.cfg"):
        assert name in refusal(project, "export", "out.h5", "-o", copy / name)
    for _ in range(2):
        project("export", "out.h5", "-o", copy / "my data.csv")


def test_pictures_that_a_pattern_names_are_spared(trellis):
    for number, picture in enumerate(np.random.default_rng(1).random((2, 4, 4)) < 0.5):
        write_bmp(trellis.folder / f"stored{number}.bmp", picture)
    results = trellis.run("[dataset.bitmaps]\nimages = st*.bmp\n[model.hopfield]\n[optimizer.hebb]")
    words = ("predict", results.path, "--input", "stored0.bmp", "-o", "stored1.bmp")
    assert "which the experiment reads" in refusal(trellis, *words)


@pytest.mark.parametrize(
    ("command", "name"),
    [("report", "x.pdf"), ("report", "x.csv"), ("export", "x.XLSX"), ("summary", "x.html")],
)
def test_an_extension_may_not_promise_another_format(project, command, name):
    assert f"not {name[1:]}; end the name in" in refusal(project, command, "out.h5", "-o", name)


def test_a_dangling_link_is_written_through(project):
    folder = project.folder
    (folder / "links").mkdir()
    (folder / "links/first.h5").symlink_to("second.h5")
    (folder / "links/second.h5").symlink_to("../real.h5")
    project("run", "grid.cfg", "-o", "links/first.h5")
    assert [path.is_symlink() for path in (folder / "links").iterdir()] == [True, True]
    assert h5py.is_hdf5(folder / "real.h5")
    (folder / "loop.h5").symlink_to("loop.h5")
    assert "cannot write" in project("run", "grid.cfg", "-o", "loop.h5", status=2).stderr
