#include "grid/halving_key.hpp"

#include "grid/origins.hpp"
#include "grid/value.hpp"

namespace trellis {

std::size_t read_halving(const Grid& grid) {
  static const Parameter factor =
      Integer{"halving", no_default, "", {.low = 2, .high = 1e6}}.or_words({"none"});
  const auto written = grid.origins->find(halving_key);
  if (written.empty()) {
    return 0;
  }
  const grid::Value value = grid::ValueReader{&factor}.read(written[0]->text);
  if (!value.problem.empty()) {
    throw grid.origins->error(*written[0], "expected one whole number, at least 2, or none");
  }
  return static_cast<std::size_t>(parse_number(value.text).value_or(0));
}

}  // namespace trellis
