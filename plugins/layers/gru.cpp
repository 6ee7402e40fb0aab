// As torch.nn.GRU (Cho et al. 2014), where x_k = W_ik x + b_ik and h_k = W_hk h + b_hk:
//   r = σ(x_r + h_r),  z = σ(x_z + h_z),  n = tanh(x_n + r h_n),  h ← (1 - z) n + z h
#include "recurrent.hpp"

using namespace trellis;

struct Gru : Recurrent<Gru> {
  static constexpr auto help = "A layer of gated recurrent units";
  static constexpr int gates = 3;
  static constexpr int states = 1;

  static std::vector<Tensor> step(const Tensor& fed, const Tensor& own, const auto& state) {
    const auto next = [](auto x_r, auto x_z, auto x_n, auto h_r, auto h_z, auto h_n, auto h) {
      const auto n = tanh(fma(sigmoid(x_r + h_r), h_n, x_n));
      return fma(sigmoid(x_z + h_z), h - n, n);
    };
    const auto of_x = split<3>(fed);
    const auto of_h = split<3>(own);
    return {map(next, of_x[0], of_x[1], of_x[2], of_h[0], of_h[1], of_h[2], state[0])};
  }
};
TRELLIS_LAYER(Gru, "gru")
