// As torch.nn.LSTM (Hochreiter and Schmidhuber 1997), with the gates i, f, g and o:
//   c ← σ(f) c + σ(i) tanh(g),  h ← σ(o) tanh(c)
#include "recurrent.hpp"

using namespace trellis;

struct Lstm : Recurrent<Lstm> {
  static constexpr auto help = "A layer of long short-term memory cells";
  static constexpr int gates = 4;
  static constexpr int states = 2;

  static std::vector<Tensor> step(const Tensor& fed, const Tensor& own, const auto& state) {
    const auto gate = split<4>(map([](auto input, auto kept) { return input + kept; }, fed, own));
    const Tensor cell =
        map([](auto i, auto f, auto g, auto c) { return fma(sigmoid(f), c, sigmoid(i) * tanh(g)); },
            gate[0], gate[1], gate[2], state[1]);
    return {map([](auto o, auto c) { return sigmoid(o) * tanh(c); }, gate[3], cell), cell};
  }
};
TRELLIS_LAYER(Lstm, "lstm")
