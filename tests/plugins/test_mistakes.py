"""Each likely mistake of a plugin's author gives a first error of one plain sentence."""

import os
import re
import subprocess
from concurrent.futures import ThreadPoolExecutor

import pytest
from conftest import ROOT

ACTIVATION = """
struct Mine {
  static inline const std::tuple parameters{Real{"beta", 1, "Steepness"}};
  auto operator()(auto x, auto beta) const { return x * sigmoid(beta * x); }
  auto derivative(auto x, auto y, auto beta) const { return sigmoid(beta * x) * (1 - y) + y; }
};
TRELLIS_ACTIVATION(Mine, "mine")
"""
RULE = """
struct Mine {
  static inline const std::tuple parameters{Real{"lr", 1, "Rate"}, Real{"beta", 0.9, "Momentum"}};
  static constexpr std::size_t weight_state = 1;
  static constexpr std::size_t run_state = 1;
  static void check(const Settings& settings) { if (settings.flag("x")) throw InputError("x"); }
  void start(auto& first, auto, auto) const { first.state[0] = 1; }
  void after_epoch(auto& epoch, auto, auto beta) const { epoch.state[0] *= beta; }
  void operator()(auto& step, auto lr, auto beta) const {
    auto& [scale] = step.state;
    scale = sqrt(step.sum([](auto, auto slope) { return slope * slope; }));
    step.update([=](auto& w, auto g, auto& m) {
      m = beta * m + (1 - beta) * g;
      w -= lr * sign(m);
    });
  }
};
TRELLIS_RULE(Mine, "mine")
"""
LOSS = """
struct Mine {
  static constexpr auto reduction = Reduction::sum;
  auto operator()(auto output, auto target) const { return abs(output - target); }
  void predict(const auto& sample) const { sample.set_result(0, sigmoid(sample.output(0))); }
};
TRELLIS_LOSS(Mine, "mine")
"""
SCHEDULE = """
struct Mine {
  auto operator()(auto lr, auto epoch, auto epochs) const { return lr * (1 - epoch / epochs); }
};
TRELLIS_SCHEDULE(Mine, "mine")
"""
INITIALISER = """
struct Mine {
  void operator()(const LayerStart& layer) const { layer.normal(layer.matrix, 1); }
};
TRELLIS_INITIALISER(Mine, "mine")
"""
DATASET = (ROOT / "share/templates/dataset.cpp.in").read_text()
LAYER = (ROOT / "share/templates/layer.cpp.in").read_text()
NETWORK = (ROOT / "share/templates/model.cpp.in").read_text()
MODEL = (ROOT / "tests/plugins/released/my_model.cpp.in").read_text()
SOLVER = (ROOT / "tests/plugins/faulty/faulty_rule.cpp").read_text()
VALUE = "return x * sigmoid(beta * x);"

# Per mistake: the sound source, what is changed in it and to what, and words of the error.
MISTAKES = {
    "if": (ACTIVATION, VALUE, "if (x > 0) return x; return beta * x;", "select("),
    "conditional": (ACTIVATION, VALUE, "return x > 0 ? x : beta * x;", "select("),
    "if in a rule": (RULE, "w -= lr", "if (g != 0) w -= lr", "select("),
    "std::exp": (ACTIVATION, VALUE, "return x / (1 + std::exp(-beta * x));", "drop `std::`"),
    "std::max": (ACTIVATION, VALUE, "return std::max(x, 0.0);", "drop `std::`"),
    "std::min": (ACTIVATION, VALUE, "return std::min(0.0, x);", "drop `std::`"),
    "std::sqrt in a rule": (RULE, "sign(m)", "g / std::sqrt(m)", "drop `std::`"),
    "tensor_state": (
        RULE,
        "static void check(",
        "static int tensor_state(int); static void check(",
        "StateMatrix",
    ),
    "state by value": (RULE, "auto& m", "auto m", "by reference"),
    "weight by value": (RULE, "auto& w", "auto w", "by reference"),
    "if with a literal": (ACTIVATION, VALUE, "if (x > 0) return x; return 0;", "select("),
    "run state by value": (RULE, "auto& [scale]", "auto [scale]", "a copy loses"),
    "step by value": (RULE, "auto& step", "auto step", "a copy loses"),
    "epoch by value": (RULE, "auto& epoch", "auto epoch", "a copy loses"),
    "undeclared state": (RULE, "weight_state = 1", "weight_state = 0", "`weight_state`"),
    "new weight returned": (RULE, "w -= lr", "return w - lr", "returns nothing"),
    "state in a member": (
        RULE,
        "void operator()(auto& step, auto lr, auto beta) const {",
        "int steps = 0; void operator()(auto& step, auto lr, auto beta) { ++steps;",
        "const`",
    ),
    "parameter left out": (
        ACTIVATION,
        "x, auto beta) const { return x * sigmoid(beta * x)",
        "x) const { return x",
        "each entry",
    ),
    "parameter too many": (RULE, "auto lr, auto beta)", "auto lr, auto beta, auto)", "each entry"),
    "parameters not static": (
        RULE,
        "static inline const std::tuple",
        "std::tuple<Real, Real>",
        "static",
    ),
    "parameters not a tuple": (RULE, "std::tuple parameters", "Parameters parameters", "tuple"),
    "double for auto": (ACTIVATION, "()(auto x", "()(double x", "(auto x"),
    "const left out": (
        ACTIVATION,
        "auto beta) const { return x",
        "auto beta) { return x",
        "const`",
    ),
    "return left out": (ACTIVATION, VALUE, "x *= beta;", "returns a number"),
    "derivative without y": (
        ACTIVATION,
        "auto y, auto beta) const {",
        "auto beta) const { auto y = x;",
        "`derivative`",
    ),
    "derivative not const": (ACTIVATION, "y, auto beta) const", "y, auto beta)", "`derivative`"),
    "after_epoch": (RULE, "epoch, auto, auto beta", "epoch, auto beta", "`after_epoch`"),
    "start": (RULE, "first, auto, auto", "first", "`start`"),
    "check": (RULE, "const Settings& settings", "Settings& settings", "`check`"),
    "loss without reduction": (LOSS, "auto reduction", "auto reduce", "reduction"),
    "loss": (LOSS, "auto target)", "auto target, auto)", "a loss needs"),
    "predict": (LOSS, "auto& sample)", "auto& sample, auto)", "`predict`"),
    "schedule": (SCHEDULE, "auto epochs)", "auto epochs, auto)", "a schedule needs"),
    "initialiser": (INITIALISER, "layer)", "layer, double)", "an initialiser needs"),
    "dataset by value": (DATASET, "Dataset& data", "Dataset data", "a dataset needs"),
    "random by value": (DATASET, "Random& random", "Random random", "a dataset needs"),
    "generate not static": (DATASET, "static void", "void", "a dataset needs"),
    "model": (
        MODEL,
        "start(const State<T>& state) override",
        "start(State<T> state)",
        "a model needs",
    ),
    "layer without an argument": (
        LAYER,
        "Tensor beta) const {",
        "Tensor beta, bool) const {",
        "each entry",
    ),
    "double for a layer's Real": (LAYER, "Tensor beta)", "double beta)", "comes as a `Tensor`"),
    "layer not const": (LAYER, "Tensor beta) const", "Tensor beta)", "const`"),
    "layer parameters not static": (
        LAYER,
        "static inline const std::tuple",
        "std::tuple<Integer, Real>",
        "static",
    ),
    "if in a map": (
        LAYER,
        "return sigmoid(",
        "if (gate < 0) return gate; return sigmoid(",
        "select(",
    ),
    "std::exp in a map": (LAYER, "sigmoid(steepness", "std::exp(steepness", "drop `std::`"),
    "double in a map": (LAYER, "auto gate,", "double gate,", "`auto` parameter for each tensor"),
    "map with a tensor too few": (
        LAYER,
        "gates, values, beta)",
        "gates, values)",
        "for each tensor",
    ),
    "map without return": (LAYER, "return sigmoid(", "gate = sigmoid(", "returns a number"),
    "number given to map": (LAYER, "values, beta)", "values, 0.5)", "capture"),
    "network": (NETWORK, "std::int64_t units)", "std::int64_t units, bool)", "each entry"),
    "solver": (SOLVER, "static OptimizerPlan plan", "OptimizerPlan plan", "a solver needs"),
}
# Near misses, which must still compile.
SOUND = {
    "activation": ACTIVATION,
    "rule": RULE,
    "loss": LOSS,
    "schedule": SCHEDULE,
    "initialiser": INITIALISER,
    "dataset": DATASET,
    "layer": LAYER,
    "network": NETWORK,
    "final": ACTIVATION.replace("struct Mine", "struct Mine final"),
    "state that is only read": RULE.replace(
        "w -= lr * sign(m);",
        "}); step.update([=](auto& w, auto g, auto m) { auto t = m; t += g *= 2; w -= lr * t;",
    ),
    "forwarding references": RULE.replace("auto& m", "auto&& m"),
    "using namespace std": "using namespace std;"
    + ACTIVATION.replace(VALUE, "return max(0, exp(x)) + pow(abs(x), 2) * pow(2, x) * exp(1.0);"),
    "modifiers keep the type": ACTIVATION.replace(
        'Real{"beta", 1, "Steepness"}', 'Real{"beta", 1, "Steepness"}.required().when("a", {"b"})'
    ),
}


def mistaken(name):
    source, right, wrong, _ = MISTAKES[name]
    return source.replace(right, wrong)


@pytest.fixture(scope="module")
def diagnostics(tmp_path_factory):
    """Per source, what the compiler will say. They share one precompiled header."""
    header = tmp_path_factory.mktemp("mistakes") / "sdk.hpp"
    kinds = ["activation", "rule", "loss", "schedule", "initialiser", "dataset", "model", "network"]
    includes = "".join(f"#include <trellis/{kind}.hpp>\n" for kind in kinds)
    header.write_text(includes + "using namespace trellis;\n")
    compiler = [os.environ.get("CXX", "c++"), "-std=c++20", f"-I{ROOT}/framework/include"]
    compiler += ["-mavx2", "-mfma"] if os.uname().machine == "x86_64" else []
    subprocess.run([*compiler, "-x", "c++-header", header, "-o", f"{header}.gch"], check=True)

    def diagnose(source):
        command = [*compiler, "-fsyntax-only", "-include", header, "-x", "c++", "-"]
        plain = os.environ | {"LC_ALL": "C"}
        return subprocess.run(
            command, input=source, env=plain, capture_output=True, text=True, check=False
        ).stderr

    sources = [*SOUND.values(), *map(mistaken, MISTAKES)]
    pool = ThreadPoolExecutor(os.cpu_count())
    yield {source: pool.submit(diagnose, source) for source in sources}
    pool.shutdown(cancel_futures=True)


@pytest.mark.parametrize("name", SOUND)
def test_a_sound_source_compiles(diagnostics, name):
    assert diagnostics[SOUND[name]].result() == ""


@pytest.mark.parametrize("name", MISTAKES)
def test_the_first_error_is_one_plain_sentence(diagnostics, name):
    said = diagnostics[mistaken(name)].result()
    errors = re.findall(r"error: (.*)", said)
    assert errors and "static assertion failed" in errors[0], said
    assert MISTAKES[name][-1] in errors[0], said
    # Here the compiler finds a fault of its own for each number type, unless it stops at the first.
    assert said.count("\n") <= 40 or name == "if with a literal", said
