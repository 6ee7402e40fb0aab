"""A new user's path: install, move the install, and build, check and race each template."""

import gzip
import subprocess
from concurrent.futures import ThreadPoolExecutor

import pytest
from conftest import BUILD, Results, Trellis

KINDS = ["activation", "layer", "optimizer", "transform", "model", "dataset"]


def shell(command, folder):
    done = subprocess.run(
        ["bash", "-c", command], cwd=folder, capture_output=True, text=True, check=False
    )
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


@pytest.fixture(scope="module")
def installed(tmp_path_factory):
    folder = tmp_path_factory.mktemp("user")
    shell(f"cmake --install '{BUILD}' --prefix first && mv first 'my trellis'", folder)
    user = Trellis(folder)
    user.program = folder / "my trellis/bin/trellis"
    return user


@pytest.fixture(scope="module")
def raced(installed):
    """Per kind, what the commands that `new` advises print. The last comes from the build tree."""

    def follow_advice(kind):
        author = Trellis(installed.folder) if kind == KINDS[-1] else installed
        advice = author("new", kind, f"my_{kind}").stdout.splitlines()
        commands = " && ".join(line for line in advice if line.startswith("  "))
        if "trellis race" in commands:  # which comes last
            commands += " --set train.steps=5 --set experiment.seeds=1"
        return shell(f"PATH='{author.program.parent}':$PATH; {commands}", installed.folder)

    with ThreadPoolExecutor() as pool:
        return dict(zip(KINDS, pool.map(follow_advice, KINDS), strict=True))


@pytest.mark.parametrize("kind", KINDS)
def test_a_template_is_built_checked_and_raced(installed, raced, kind):
    name = f"my_{kind}"
    assert "winner" in raced[kind].lower() and "budgets differ" not in raced[kind]
    assert ("Verdict over" in raced[kind]) == (kind not in ("model", "dataset"))
    results = Results(installed.folder / f"results/{name}.h5")
    keys = {"activation": "model.activation", "layer": "variables.layer"}
    key = (keys | {"transform": "optimizer.transforms"}).get(kind, f"{kind}.type")
    chosen = results[f"parameters/{key}"]
    curves = results["trajectories/train_loss"][chosen == name]
    assert (results["metrics/train_loss"][chosen == name] / curves[:, 0]).min() < 0.1


@pytest.mark.usefixtures("raced")
def test_a_trained_network_needs_its_activation_but_not_its_optimizer(installed):
    installed.write("new.csv", "x\n0\n")
    own = ["results/my_optimizer.h5", "--where", "optimizer.type=my_optimizer"]
    peak = installed("predict", *own, "--input", "new.csv").stdout.split()[1]
    assert float(peak) == pytest.approx(1, abs=0.2)
    assert installed("report", *own).stderr == ""
    assert "--plugin-path" in installed("report", "results/my_activation.h5").stderr


def test_the_install_uses_nothing_of_the_build_tree(installed):
    libraries = shell(
        "ldd 'my trellis/bin/trellis' 'my trellis'/lib/trellis/plugins/*/*/*.so", installed.folder
    )
    assert str(BUILD) not in libraries and "not found" not in libraries
    assert "my trellis/lib/trellis/plugins" in installed("plugins", "adam").stdout


def test_the_man_page_and_completion_know_the_commands(installed):
    share = installed.folder / "my trellis/share"
    page = gzip.decompress((share / "man/man1/trellis.1.gz").read_bytes()).decode()
    assert ".SS trellis run FILE.ini" in page and ".B \\-\\-dry\\-run\n" in page

    def offered(*words):
        script = (
            f"source bash-completion/completions/trellis; COMP_WORDS=(trellis {' '.join(words)});"
            f"COMP_CWORD={len(words)}; _trellis ../bin/trellis {words[-1]} {words[0]};"
            'echo "${COMPREPLY[@]}"'
        )
        return shell(script, share).split()

    assert offered("ru") == ["run"]
    assert offered("run", "--dr") == ["--dry-run"]
    assert offered("check", "sg") == ["sgd"]


def test_new_refuses_and_loses_nothing(trellis):
    assert "did you mean 'optimizer'" in trellis("new", "optimiser", "a", status=2).stderr
    assert "a-z" in trellis("new", "model", "../My Model", status=2).stderr
    assert "taken" in trellis("new", "optimizer", "adam", status=2).stderr
    assert "taken" in trellis("new", "layer", "relu", status=2).stderr
    trellis("new", "activation", "idea")
    source = trellis.write("idea/idea.cpp", "my work")
    assert "exists" in trellis("new", "activation", "idea", status=2).stderr
    assert source.read_text() == "my work"
