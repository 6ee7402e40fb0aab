#include "exporter/onnx_inputs.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

#include <trellis/table.hpp>

#include "exporter/description.hpp"
#include "text/table_cell.hpp"

namespace trellis::exporter {
namespace {

constexpr std::int64_t missing_code = -1;
constexpr std::int64_t unknown_code = -2;

/// The index of each cell's category, or one of the codes above.
Value category_codes(OnnxGraph& graph, const Value& cells, const Words& categories,
                     const Words& missing_marks) {
  Words keys = categories;
  Shape codes(keys.size());
  std::iota(codes.begin(), codes.end(), 0);
  for (const std::string& mark : missing_marks) {
    if (std::ranges::count(keys, mark) == 0) {
      keys.push_back(mark);
      codes.push_back(missing_code);
    }
  }
  return graph.map(
      "LabelEncoder", {cells},
      {{"keys_strings", keys}, {"values_int64s", codes}, {"default_int64", unknown_code}});
}

/// The last axis of `codes` has size 1.
Value one_hot(OnnxGraph& graph, const Value& codes, std::size_t categories) {
  Shape all(categories);
  std::iota(all.begin(), all.end(), 0);
  const Value hot = graph.cast(graph.map("Equal", {codes, graph.integers(all)}), Element::real);
  return graph.map("Where",
                   {graph.map("Less", {codes, graph.integers({0})}), graph.number(NAN), hot});
}

/// A mark such as -999 is a number among the others.
Value without_marks(OnnxGraph& graph, Value numbers, const Words& missing_marks) {
  for (const std::string& mark : missing_marks) {
    if (const auto number = parse_number(mark); number && std::isfinite(*number)) {
      const Value is_marked = graph.map("Equal", {numbers, graph.number(*number)});
      numbers = graph.map("Where", {is_marked, graph.number(NAN), numbers});
    }
  }
  return numbers;
}

}  // namespace

EncodedInputs::EncodedInputs(OnnxGraph& graph, const StoredRun& run) {
  const Schema& schema = run.network.schema;
  Words missing_marks =
      TableFormat::from(run.network.settings.under("dataset"))
          .missing_marks.value_or(Words(usual_missing_marks.begin(), usual_missing_marks.end()));
  missing_marks.emplace_back();

  Shape leading = input_shape(run.network);
  leading.pop_back();
  const auto is_text = [](const Column& column) { return !column.categories.empty(); };
  Words numeric;
  for (const Column& column : schema.features) {
    if (!is_text(column)) {
      numeric.push_back(column.name);
    }
  }
  graph.describe("inputs", json_text(numeric));
  Value given;
  if (!numeric.empty()) {
    Shape shape = leading;
    shape.push_back(std::ssize(numeric));
    given = without_marks(graph, graph.input({graph.reserve_name("inputs"), shape, true}),
                          missing_marks);
  }

  const std::size_t last = leading.size();
  std::vector<Value> parts;
  std::vector<Value> faults;
  std::map<std::string, std::string> column_of_input;
  std::int64_t taken = 0;
  for (auto column = schema.features.begin(); column != schema.features.end();) {
    if (!is_text(*column)) {
      const std::int64_t count = std::find_if(column, schema.features.end(), is_text) - column;
      parts.push_back(graph.slice(given, last, taken, count));
      taken += count;
      column += count;
      continue;
    }
    const Value cells =
        graph.input({graph.reserve_name(column->name), leading, true}, Element::text);
    column_of_input[cells.name] = column->name;
    Value codes = category_codes(graph, cells, column->categories, missing_marks);
    codes.shape.push_back(1);
    parts.push_back(one_hot(graph, codes, column->width()));
    faults.push_back(
        graph.map("Equal", {codes, graph.integers({unknown_code})}).as({elements(leading)}));
    ++column;
  }
  graph.describe("text_inputs", json_text(column_of_input));
  numbers = graph.concatenate(parts, last).as({static_cast<std::int64_t>(schema.inputs)});

  if (run.data.input_fill.empty()) {
    faults = {graph.map("IsNaN", {numbers})};
  }
  if (!faults.empty()) {
    const Value any =
        graph.reduce("ReduceMax", graph.cast(graph.concatenate(faults, 0), Element::real), {0});
    is_unanswered = graph.cast(any, Element::flag);
  }
}

}  // namespace trellis::exporter
