#!/usr/bin/env python3
"""Times the classical networks against their peers, in CPU time on one core.

Trellis is timed as a whole process that stores its results. A peer pays only for its arithmetic:
not for starting, compiling or storing. Each side draws its own data from the same distribution, so
qualities agree only as statistics over the seeds.
"""

# ruff: noqa: E402
import os

os.sched_setaffinity(0, {max(os.sched_getaffinity(0))})  # before any library starts its threads

import tempfile
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import jax
import jax.numpy as jnp
import numpy as np
from harness import Timed, argument_parser, print_header, print_row, run_trellis, timed
from scipy.interpolate import RBFInterpolator
from scipy.linalg import lstsq
from scipy.spatial.distance import cdist, pdist
from sklearn.cluster import KMeans
from sklearn.linear_model import Perceptron

CITIES = np.random.default_rng(0).uniform(size=(31, 2))
TEST_POINTS = np.stack(np.meshgrid(*[np.linspace(-1, 1, 33)] * 2), axis=-1).reshape(-1, 2)
SURFACE = "type = function\nformula = sin(3 * x) * cos(2 * y)\nnodes = random"


def surface(points: np.ndarray) -> np.ndarray:
    return np.sin(3 * points[:, 0]) * np.cos(2 * points[:, 1])


def surface_rmse(predicted: np.ndarray) -> float:
    return float(np.sqrt(np.mean((predicted - surface(TEST_POINTS)) ** 2)))


def sklearn_perceptron(points: int, inputs: int, seed: int) -> float:
    random = np.random.default_rng(seed)
    rows, labels = random.normal(size=(points, inputs)), random.integers(2, size=points)
    fitted = Perceptron(max_iter=200, tol=None, random_state=seed).fit(rows, labels)
    return float(np.mean((rows @ fitted.coef_[0] + fitted.intercept_ > 0) == labels))


def sklearn_rbf(seed: int) -> float:
    points = np.random.default_rng(seed).uniform(-1, 1, (1000, 2))
    centres = KMeans(50, init="random", n_init=1, random_state=seed).fit(points).cluster_centers_
    spread = -50 / pdist(centres, "sqeuclidean").max()

    def design(rows: np.ndarray) -> np.ndarray:
        return np.c_[np.exp(spread * cdist(rows, centres, "sqeuclidean")), np.ones(len(rows))]

    weights = lstsq(design(points), surface(points), check_finite=False, lapack_driver="gelsy")[0]
    return surface_rmse(design(TEST_POINTS) @ weights)


def scipy_interpolant(count: int, seed: int) -> float:
    points = np.random.default_rng(seed).uniform(-1, 1, (count, 2))
    return surface_rmse(RBFInterpolator(points, surface(points))(TEST_POINTS))


def patterns_and_probes(seed: int) -> tuple[np.ndarray, np.ndarray]:
    random = np.random.default_rng(seed)
    patterns = random.choice(np.array([-1, 1], np.float32), size=(56, 400))
    flips = np.tile(np.where(np.arange(400) < 40, -1, 1).astype(np.float32), (56, 1))
    return patterns, patterns * random.permuted(flips, axis=1)


def numpy_recall(seed: int) -> float:
    """All probes of a seed at once."""
    patterns, probes = patterns_and_probes(seed)
    couplings = patterns.T @ patterns
    np.fill_diagonal(couplings, 0.0)
    random, state, before = np.random.default_rng(seed), probes.T.copy(), -probes.T
    while not np.array_equal(state, before):
        before = state.copy()
        for unit in random.permutation(len(state)):
            state[unit] = np.sign(couplings[unit] @ state + 0.5)
    return float(np.mean(state.T * patterns))


@jax.jit
def jax_sweeps(key: jax.Array, patterns: jax.Array, probes: jax.Array) -> jax.Array:
    couplings = patterns.T @ patterns * (1 - jnp.eye(patterns.shape[1]))

    def update(state: jax.Array, unit: jax.Array) -> tuple[jax.Array, None]:
        return state.at[unit].set(jnp.sign(couplings[unit] @ state + 0.5)), None

    def sweep(carry: tuple) -> tuple:
        number, state, _ = carry
        order = jax.random.permutation(jax.random.fold_in(key, number), len(state))
        after = jax.lax.scan(update, state, order)[0]
        return number + 1, after, (after != state).any()

    state = jax.lax.while_loop(lambda carry: carry[2], sweep, (0, probes.T, True))[1]
    return jnp.mean(state.T * patterns)


def jax_recall(seed: int) -> float:
    return float(jax_sweeps(jax.random.key(seed), *patterns_and_probes(seed)))


@jax.jit
@jax.vmap
def jax_anneal(seed: jax.Array) -> jax.Array:
    """The same steps as softassign's, with its table of noise and its early end."""
    count = len(CITIES)
    distances = jnp.asarray(cdist(CITIES, CITIES) / pdist(CITIES).max())
    table = 0.8 * jax.random.normal(jax.random.key(seed), (2048 + count * count,))
    windows = jax.random.randint(jax.random.key(0), (4 * 530,), 0, 2048)

    def step(carry: tuple) -> tuple:
        number, units, of_cities, of_positions = carry
        temperature = 0.3 * 0.99 ** jnp.minimum(number // 4, 429)
        self_coupling = 0.1 + 0.02 * jnp.maximum(number // 4 - 429, 0)
        costs = distances @ (jnp.roll(units, 1, 1) + jnp.roll(units, -1, 1))
        noise = jax.lax.dynamic_slice(table, (windows[number],), (count * count,))
        field = self_coupling * units + of_cities[:, None] + of_positions - costs
        kernel = jnp.exp(jnp.clip(field / temperature + noise.reshape(count, count), -40, 30))
        a = jnp.ones(count)
        for _ in range(8):
            b = 1 / (a @ kernel)
            a = 1 / (kernel @ b)
        return (
            number + 1,
            units + 0.3 * (a[:, None] * kernel * b - units),
            of_cities + 0.3 * temperature * jnp.log(a),
            of_positions + temperature * jnp.log(b),
        )

    def is_soft(carry: tuple) -> jax.Array:
        number, units = carry[:2]
        defect = count - (units**2).sum() + ((units.sum(0) - 1) ** 2).sum()
        return (number < len(windows)) & (defect >= 0.1)

    start = (0, jnp.full((count, count), 1 / count), jnp.zeros(count), jnp.zeros(count))
    return jax.lax.while_loop(is_soft, step, start)[1]


def jax_tours(seeds: range) -> list[float]:
    lengths = []
    for batch in np.resize(seeds, (-(-len(seeds) // 16), 16)):
        for chosen in np.asarray(jax_anneal(batch)) > 0.5:
            stops = CITIES[chosen.argmax(axis=0)]
            is_valid = (chosen.sum(axis=0) == 1).all() and (chosen.sum(axis=1) == 1).all()
            length = np.linalg.norm(stops - np.roll(stops, 1, axis=0), axis=1).sum()
            lengths.append(length if is_valid else np.inf)
    return lengths


Peer = Callable[[range], list[float]]


def each_seed(run: Callable[[int], float]) -> Peer:
    return lambda seeds: [run(seed) for seed in seeds]


@dataclass
class Family:
    name: str
    seeds: int
    precision: str
    dataset: str
    model: str
    optimizer: str
    metric: str
    peers: dict[str, Peer]


def perceptron_family(points: int, inputs: int, seeds: int) -> Family:
    return Family(
        f"perceptron, {points} x {inputs}",
        seeds,
        "float64",
        f"type = random_labels\npoints = {points}\ninputs = {inputs}",
        "type = perceptron",
        "type = perceptron_rule\n[train]\nepochs = 200\nrecord_every = 200",
        "train_accuracy",
        {"scikit-learn": each_seed(partial(sklearn_perceptron, points, inputs))},
    )


def interpolant_family(points: int, seeds: int) -> Family:
    return Family(
        f"rbf, {points} points interpolated",
        seeds,
        "float64",
        f"{SURFACE}\npoints = {points}",
        "type = rbf\nbasis = thin_plate\ntail = linear",
        "type = least_squares",
        "test_rmse",
        {"SciPy": each_seed(partial(scipy_interpolant, points))},
    )


FAMILIES = [
    perceptron_family(200, 20, 1024),
    perceptron_family(1000, 100, 64),
    Family(
        "rbf, 50 k-means centres",
        512,
        "float64",
        f"{SURFACE}\npoints = 1000",
        "type = rbf\ncenters = kmeans\nunits = 50",
        "type = least_squares",
        "test_rmse",
        {"scikit-learn, SciPy": each_seed(sklearn_rbf)},
    ),
    interpolant_family(300, 256),
    interpolant_family(2000, 4),
    Family(
        "hopfield, 400 units",
        128,
        "float32",
        "type = random_patterns\nunits = 400\npatterns = 56\nnoise = 0.1",
        "type = hopfield",
        "type = hebb",
        "overlap",
        {"NumPy": each_seed(numpy_recall), "JAX": each_seed(jax_recall)},
    ),
    Family(
        "softassign, 31 cities",
        128,
        "float32",
        "type = cities\npath = {cities}",
        "type = hopfield_tsp",
        "type = softassign",
        "tour_length",
        {"JAX": jax_tours},
    ),
]


def with_trellis(program: Path, family: Family) -> Timed:
    with tempfile.NamedTemporaryFile(suffix=".csv") as cities:
        np.savetxt(cities.name, CITIES, delimiter=",", header="x,y", comments="")
        return run_trellis(
            program,
            f"[experiment]\nseeds = 1..{family.seeds}\nprecision = {family.precision}\n"
            f"[dataset]\n{family.dataset.format(cities=cities.name)}\n[model]\n{family.model}\n"
            f"[optimizer]\n{family.optimizer}\n",
        )


def main() -> None:
    parser = argument_parser(__doc__)
    parser.add_argument("names", nargs="*", help="run only the families that start so")
    arguments = parser.parse_args()
    times = ("Trellis, s", "Peer, s", "Ratio")
    print_header("Family", "Runs", "Peer", *times, "Median of", "Trellis", "Peer")
    for family in FAMILIES:
        if arguments.names and not family.name.startswith(tuple(arguments.names)):
            continue
        ours = with_trellis(arguments.trellis, family)
        trials = {}
        for name, peer in family.peers.items():
            peer(range(1))  # compiles, and warms the caches
            trials[name] = timed(partial(peer, range(family.seeds)))
        best, theirs = min(trials.items(), key=lambda trial: trial[1].cpu)
        scores = np.nan_to_num(ours.result[f"metrics/{family.metric}"], nan=np.inf), theirs.result
        figures = f"{ours.cpu:.2f}", f"{theirs.cpu:.2f}", f"{theirs.cpu / ours.cpu:.1f}"
        medians = (f"{np.median(each):.4g}" for each in scores)
        print_row(family.name, family.seeds, best, *figures, family.metric, *medians)


if __name__ == "__main__":
    main()
