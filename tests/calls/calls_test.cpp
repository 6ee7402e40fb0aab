#include <set>

#include <gmock/gmock.h>

#include <trellis/calls.hpp>

#include "declarations.hpp"
#include "engine/plan.hpp"
#include "sdk/call_parser.hpp"

namespace trellis::testing_calls {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;

const TestCatalog catalog;
const Calls declared = list_of_calls();

std::string spelled(std::string_view text) {
  return canonical_text(parse_calls(text, declared, catalog));
}

std::string refusal(std::string_view text) {
  try {
    return "accepted as " + spelled(text);
  } catch (const InputError& error) {
    return error.what();
  }
}

std::string shape(std::string_view text) { return shape_of(parse_calls(text, declared, catalog)); }

std::string times(std::size_t count, const std::string& text) {
  return count == 0 ? "" : text + times(count - 1, text);
}

TEST(Calls, HaveOneSpelling) {
  const std::vector<std::pair<std::string, std::string>> cases{
      {" Block ( 16.0 , size = 3 , )RELU()\tleaky(slope=2e-1)", "block(16) relu leaky(0.2)"},
      {"block(size=5, width=8, bias=no)", "block(8, size=5, bias=false)"},
      {"block(8, 5, off, STRIDED, 3, auto)",
       "block(8, size=5, bias=false, mode=strided, stride=3)"},
      {"repeat(2, block(4) repeat(2, relu)) gain", "block(4) relu relu block(4) relu relu gain"},
      {"repeat(2, relu, gain)", "relu gain relu gain"},
      {"none relu repeat(0, gain) repeat(3, none)", "relu"},
      {"NONE", "none"},
      {"nest(repeat(2, relu), gain(1)) nest(none)", "nest(relu relu gain) nest"},
      {"nest(layers=relu nest(gain), lr_scale=0)", "nest(relu nest(gain), lr_scale=0)"},
      {"gate(relu(), leaky(0.01)) gate(none, by=Relu)", "gate gate(none, by=relu)"},
      {"view(8, 8.0, 1) view((8, 8)) view(shape=2 3)", "view(8, 8, 1) view(8, 8) view(2, 3)"},
      {"view(more=1 2, hidden=4X4)", "view(hidden=4x4, more=(1, 2))"},
      {R"(formula(expression="max(x, 0) == 1") formula("x"))",
       R"(formula("max(x, 0) == 1") formula)"},
      {R"-(formula(x * x) view(note="a ""(b"""))-", R"-(formula("x * x") view(note="a ""(b"""))-"},
      {"leaky(learn=(slope, b)) gain(init=normal(std=1))",
       "leaky(learn=slope b) gain(init=normal)"},
  };
  for (const auto& [written, canonical] : cases) {
    EXPECT_EQ(spelled(written), canonical);
    EXPECT_EQ(spelled(canonical), canonical);
  }
}

TEST(Calls, RefusalsNameTheCallAndTheArgument) {
  const std::vector<std::pair<std::string, std::string>> cases{
      {"relu blok(4)", "no layer or activation 'blok'"},
      {"relu blok(4)", "did you mean 'block'?"},
      {"repat(2, relu)", "did you mean 'repeat'?"},
      {"gain(init=norml)", "no initialiser 'norml'"},
      {"block 4", "`width` is needed"},
      {"gain 4", "arguments go in parentheses"},
      {"nest(block(4, sise=2))", "in 'block(4, sise=2)': there is no argument 'sise'"},
      {"block(4, sise=2)", "did you mean 'size'?"},
      {"block(2.5)", "width = 2.5: expected a whole number at least 1"},
      {"block(4, mode=strded)", "did you mean 'strided'?"},
      {"block(4, stride=3)", "`stride` applies only where `mode` is strided"},
      {"block(4, width=4)", "`width` is given twice"},
      {"block(size=2, 4)", "'4' needs a name"},
      {"gain(1, 2)", "'2' is one argument too many"},
      {"gain(init=normal(-1))", "in 'normal(-1)': std = -1"},
      {"gain(init=normal normal)", "`init` takes one initialiser"},
      {"gain(init=normal(lr_scale=2))", "no argument 'lr_scale'"},
      {"view(8, x)", "shape = x: expected a number"},
      {"view(8,, 8)", "value is missing"},
      {"gain(factor=)", "value is missing"},
      {"relu nest(block(4) relu", "`(` of 'nest(block(4) relu' is not closed"},
      {"block(4)) relu", "`)` of 'block(4))' has no `(`"},
      {"formula(\"x)", "double quote is not closed"},
      {"[relu]", "expected the name of a call"},
      {"repeat(relu)", "repeat(N, CALLS)"},
      {"repeat(-1, relu)", "N = -1"},
      {"repeat(0, rleu)", "did you mean 'relu'?"},
      {"endless", "call it again"},
  };
  for (const auto& [written, message] : cases) {
    EXPECT_THAT(refusal(written), HasSubstr(message)) << written;
  }
}

TEST(Calls, LimitsAreExact) {
  EXPECT_EQ(parse_calls("repeat(100, repeat(100, relu))", declared, catalog).size(), 10'000);
  EXPECT_THAT(refusal("repeat(100, repeat(100, relu)) relu"), HasSubstr("at most 10000 calls"));
  EXPECT_THAT(refusal("repeat(5001, nest(relu))"), HasSubstr("at most 10000 calls"));
  EXPECT_THAT(refusal("repeat(1000000000, relu)"), HasSubstr("at most 10000"));
  EXPECT_THAT(refusal("repeat(1e300, none)"), HasSubstr("at most 10000"));
  EXPECT_THAT(refusal(times(9, "repeat(10000, ") + "relu" + times(9, ")")), HasSubstr("at most"));
  EXPECT_THAT(refusal("repeat(10000, formula(" + times(100, "x") + "))"), HasSubstr("characters"));
  EXPECT_THAT(refusal(times(32, "nest(") + "relu" + times(32, ")")), HasSubstr("accepted"));
  EXPECT_THAT(refusal(times(33, "nest(") + "relu" + times(33, ")")), HasSubstr("at most 32 deep"));
}

TEST(Calls, OnlyRealValuesLeaveTheShapeAlone) {
  EXPECT_EQ(shape("gain nest(leaky(0))"), shape("gain(3, lr_scale=0) nest(leaky)"));
  EXPECT_EQ(shape("gain(init=normal)"), shape("gain(init=normal(0.1))"));
  EXPECT_EQ(shape("block(4, scale=1)"), shape("block(4, scale=2)"));
  std::set<std::string> shapes;
  const std::array different{"block(4)",       "block(5)",        "block(4, scale=1)",
                             "block(4) relu",  "nest(relu) relu", "nest(relu relu)",
                             "view(1.5)",      "view(2.5)",       "gain(init=normal)",
                             "formula(x + 1)", "formula(x + 2)",  "gain"};
  for (const char* text : different) {
    shapes.insert(shape(text));
  }
  EXPECT_EQ(shapes.size(), different.size());
}

TEST(Calls, ArgumentsBecomeKeys) {
  const Settings model =
      Settings({{"model.calls", "repeat(2, nest(leaky(0.2))) view(8, 2, init=normal(0.02)) gain"},
                {"train.epochs", "7"}})
          .under("model");
  const auto [calls, settings] = read_calls(model, declared, catalog);
  ASSERT_EQ(calls.size(), 4);
  ASSERT_EQ(calls[1].inner.size(), 1);
  EXPECT_EQ(calls[1].position, 2);
  EXPECT_EQ(calls[1].text, "nest(leaky(0.2))");
  EXPECT_EQ(calls[1].inner[0].position, 3);
  EXPECT_EQ(calls[1].inner[0].kind, Kind::activation);
  EXPECT_EQ(calls[3].plugin, &catalog.find(Kind::layer, "gain"));
  EXPECT_EQ(settings.under("calls.3").real("slope"), 0.2);
  EXPECT_EQ(settings.under("calls.3").real("lr_scale"), 1);
  EXPECT_FALSE(settings.has("calls.3.init"));
  const Settings view = settings.under("calls.4");
  EXPECT_THAT(view.numbers("shape"), ElementsAre(8, 2));
  EXPECT_EQ(view.text("init"), "normal");
  EXPECT_EQ(view.under("init").real("std"), 0.02);
  EXPECT_EQ(view.integer("train.epochs"), 7);
}

TEST(Calls, RunsThatDifferInRealArgumentsShareAPack) {
  const Registry registry({TEST_PLUGINS "/calls", TEST_PLUGINS "/calls_gain"});
  const DataCache data(registry);
  const Experiment experiment{
      "[variables]\nwidth = 2, 3\na = 1, 2, 0.5\nb = 0, 1\n[dataset.xor]\n[optimizer.sgd]\n"
      "[train]\nepochs = 1\n"
      "[model.chain]\ncalls = block(${width}) nest(gain(${a}, init=normal(${b})))",
      "test.ini"};
  const Grid grid = expand(experiment, registry, data);
  const Plan plan(grid, registry, data);
  ASSERT_EQ(grid.cells, 12);
  for (std::size_t cell = 0; cell < grid.cells; ++cell) {
    EXPECT_EQ(plan.cells()[cell].shape == plan.cells()[0].shape, cell < 6);
    EXPECT_EQ(plan.cells()[cell].shape == plan.cells()[6].shape, cell >= 6);
  }
}

}  // namespace
}  // namespace trellis::testing_calls
