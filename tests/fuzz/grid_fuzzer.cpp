// Reads the input as the value of a key of each type, and as a whole experiment file. Anything but
// success or an InputError is a fault.
#include <algorithm>
#include <cstdint>
#include <cstdlib>

#include "grid/axis.hpp"
#include "grid/grid.hpp"

namespace {

using namespace trellis;

void require(bool holds) {
  if (!holds) {
    std::abort();
  }
}

void fuzz_axis(std::string_view text, const Parameter& parameter, const Registry& registry) {
  const grid::ValueReader reader{&parameter, &registry};
  const grid::Axis axis(text, reader, {.points = 5, .coordinate = 2});
  for (const std::size_t position : {std::size_t{0}, axis.size() / 2, axis.size() - 1}) {
    if (const grid::ComputedValue* formula = axis.computed(position)) {
      for (const std::string_view operand : {"", "2", "relu"}) {
        std::ignore =
            formula->filled(std::vector(formula->keys().size(), operand), reader).read(reader);
      }
    } else if (const grid::Value value = axis.at(position);
               value.problem.empty() && reader.takes_numbers()) {
      require(reader.read(value.text).text == value.text);
    }
  }
}

void fuzz_experiment(const std::string& text, const Registry& registry) {
  // The dataset is fixed, so that no input has a file of this machine read.
  const Experiment experiment{text, "fuzz.ini", {"dataset.type=xor"}};
  const Grid grid = expand(experiment, registry, DataCache(registry), 2000);
  require(grid.runs() > 0 && !grid.describe().empty());
  for (const KeyColumn& column : grid.columns) {
    require(column.codes.size() == grid.cells &&
            std::ranges::max(column.codes) < column.values.size());
  }
  std::ignore = registry.declared_keys(grid.settings(grid.cells - 1));
  std::ignore = grid.locate(0, InputError("optimizer.lr", "too high"));
}

void unless_refused(const auto& attempt) {
  try {
    attempt();
  } catch (const InputError& error) {
    require(*error.what() != '\0');
  }
}

}  // namespace

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* bytes, std::size_t size) {
  using Type = Parameter::Type;
  static const Registry registry;
  const std::string text(reinterpret_cast<const char*>(bytes), size);
  if (text.find('\n') != std::string::npos) {
    unless_refused([&] { fuzz_experiment(text, registry); });
    return 0;
  }
  for (const Type type : {Type::real, Type::integer, Type::flag, Type::choice, Type::text,
                          Type::layers, Type::numbers, Type::names, Type::plugin}) {
    unless_refused([&] {
      fuzz_axis(text, Text{"key", "", "", type}.or_words({"auto"}), registry);
    });
  }
  return 0;
}
