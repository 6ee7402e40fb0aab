#include "exporter/output_function.hpp"

#include <cmath>
#include <numeric>

#include <trellis/interface/loss.hpp>

namespace trellis::exporter {
namespace {

/// The softmax of each row of `logits`, or the sigmoid of each number.
std::vector<double> probabilities(std::span<const double> logits, std::size_t width,
                                  OutputFunction::Form form) {
  std::vector<double> powers(logits.size());
  std::ranges::transform(logits, powers.begin(), [](double logit) { return std::exp(logit); });
  for (auto row = powers.begin(); row != powers.end(); row += width) {
    const double total = std::reduce(row, row + width);
    std::for_each(row, row + width, [&](double& power) {
      power /= form == OutputFunction::Form::softmax ? total : 1 + power;
    });
  }
  return powers;
}

}  // namespace

/// The usual forms are known by their values, so this holds for anyone's loss.
OutputFunction::OutputFunction(const TrainedNetwork& network)
    : formula(network.schema().outputs_per_position()) {
  constexpr std::size_t samples = 32;
  const std::size_t width = formula.arity;
  Schema by_position = network.schema();
  by_position.outputs = width;
  Pack<double> pack = network.pack();
  pack.schema = &by_position;
  const auto& loss = pack.chosen<LossPlugin>("train.loss");
  const Buffer<double> probes = probe_numbers(samples * width);
  Buffer<double> expected = probe_numbers(probes.size());
  loss.create(pack.under("train.loss"))->predict(expected.data(), samples);
  for (const Form usual : {Form::sigmoid, Form::softmax}) {
    if (agree(probabilities(probes, width, usual), expected)) {
      form = usual;
      return;
    }
  }
  try {
    loss.trace_prediction(formula.results.data(), width);
    if (!formula.gives(probes, expected)) {
      throw Untraceable();
    }
  } catch (const Untraceable&) {
    throw untraceable(fmt::format("the loss '{}'", pack.settings.text("train.loss")));
  }
  form = formula.trace.steps().size() == width && agree(probes, expected) ? Form::identity : form;
}

}  // namespace trellis::exporter
