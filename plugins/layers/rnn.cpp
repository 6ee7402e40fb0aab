// As torch.nn.RNN (Elman 1990): h ← tanh(W_ih x + b_ih + W_hh h + b_hh).
#include "recurrent.hpp"

using namespace trellis;

struct Rnn : Recurrent<Rnn> {
  static constexpr auto help = "A plain recurrent layer with tanh";
  static constexpr int gates = 1;
  static constexpr int states = 1;

  static std::vector<Tensor> step(const Tensor& fed, const Tensor& own, const auto& /*state*/) {
    return {map([](auto input, auto kept) { return tanh(input + kept); }, fed, own)};
  }
};
TRELLIS_LAYER(Rnn, "rnn")
