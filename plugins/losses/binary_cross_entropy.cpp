// As torch.nn.BCEWithLogitsLoss: -t ln σ(z) - (1 - t) ln(1 - σ(z)) for each output z on its own.
#include <trellis/loss.hpp>

struct BinaryCrossEntropy {
  static constexpr auto help =
      "Binary cross-entropy on logits, one per output, as PyTorch's BCEWithLogitsLoss";
  static constexpr auto reduction = trellis::Reduction::mean_of_outputs;
  static constexpr auto task = trellis::Task::classification;

  auto operator()(auto logit, auto target) const {
    // Either form is right everywhere; each is free of cancellation on its side.
    const auto is_yes = logit > 0;
    const auto doubt = select(is_yes, -logit, logit);
    return softplus(doubt) - doubt * select(is_yes, 1 - target, target);
  }

  void predict(const auto& sample) const {
    for (std::size_t index = 0; index < sample.size; ++index) {
      sample.set_result(index, sigmoid(sample.output(index)));
    }
  }
};
TRELLIS_LOSS(BinaryCrossEntropy, "binary_cross_entropy")
