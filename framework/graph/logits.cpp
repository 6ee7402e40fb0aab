#include <algorithm>
#include <cmath>

#include <fmt/format.h>

#include <trellis/interface/activation.hpp>
#include <trellis/interface/loss.hpp>

#include "graph/network.hpp"

namespace trellis {
namespace {

/// The least and the greatest value of an activation, from -2^20 to 2^20.
std::pair<double, double> reach(Activation<double>& activation) {
  constexpr int sizes = 24;
  Buffer<double> values(padded(2 * sizes));
  for (int size = 0; size < sizes; ++size) {
    values[size] = std::ldexp(0.125, size);
    values[sizes + size] = -values[size];
  }
  activation.apply(values.data(), nullptr, values.size());
  std::pair ends{Range::unbounded, -Range::unbounded};
  for (const double value : values) {
    ends = {std::fmin(ends.first, value), std::fmax(ends.second, value)};
  }
  return ends;
}

}  // namespace

/// Both are tried, so this holds for anyone's plugins.
void check_not_squashed(const Network& network) {
  const Problem& problem = network.problem;
  const Operation& last = network.graph.operations.back();
  const auto& loss = problem.chosen<LossPlugin>("train.loss");
  if (last.activation == nullptr || loss.task != Task::classification) {
    return;
  }
  const std::string& key = last.key;
  const Lane<double> lane{problem.settings};
  const Pack<double> pack{problem, {&lane, 1}};
  const auto [low, high] = reach(*last.activation->create(pack.under(key)));

  // Two samples: the first class at its likeliest, and at its least likely.
  const std::size_t classes = problem.schema->outputs;
  Buffer<double> outputs(2 * classes);
  std::fill_n(outputs.begin(), classes, low);
  std::fill_n(outputs.begin() + classes, classes, high);
  std::swap(outputs[0], outputs[classes]);
  loss.create(pack.under("train.loss"))->predict(outputs.data(), 2);
  const bool takes_logits = outputs[0] != high || outputs[classes] != low;
  if (const double surest = std::min(outputs[0], 1 - outputs[classes]);
      takes_logits && surest < 0.99) {
    throw problem.settings.error(
        key, fmt::format("the loss {} takes logits, so after this activation a class could reach a "
                         "probability of only {:.2f}; leave the outputs as they are, or use "
                         "the loss `mse`",
                         problem.settings.text("train.loss"), surest));
  }
}

}  // namespace trellis
