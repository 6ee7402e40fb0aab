// What torch.nn.RNN, GRU and LSTM share: one layer, from a zero state, with an output at every
// step.
#pragma once

#include <trellis/layer.hpp>

namespace trellis {

/// `Cell` has a number of `gates` and of `states`, and `step(fed, own, state)`, which gives the new
/// state. `fed` is W_ih x + b_ih, and `own` is W_hh h + b_hh, where h is the first of the state.
template <class Cell>
struct Recurrent {
  static inline const std::tuple parameters{
      Integer{"units", no_default, "The size of the state", {.low = 1, .high = 1e9}}.required(),
      Flag{"bidirectional", false, "Also run backwards in time, which doubles the channels"}};

  Tensor operator()(LayerBuilder& layer, Tensor x, std::int64_t units,
                    bool is_bidirectional) const {
    LayerBuilder::expect_axes(x, 1);
    const Tensor forwards = run(layer, x, units, "_l0");
    return is_bidirectional
               ? join({forwards, flip(run(layer, flip(x, 0), units, "_l0_reverse"), 0)}, -1)
               : forwards;
  }

  static Tensor run(LayerBuilder& layer, const Tensor& x, std::int64_t units,
                    const std::string& suffix) {
    const Init start = Init::fan_in(units);
    const std::int64_t outputs = Cell::gates * units;
    const Tensor weight_ih = layer.matrix("weight_ih" + suffix, {outputs, x.size(-1)}, start);
    const Tensor weight_hh = layer.matrix("weight_hh" + suffix, {outputs, units}, start);
    const Tensor bias_ih = layer.bias("bias_ih" + suffix, outputs, start);
    const Tensor bias_hh = layer.bias("bias_hh" + suffix, outputs, start);
    const auto step = [&](const Tensor& fed, const std::vector<Tensor>& state) {
      return Cell::step(fed, linear(state[0], weight_hh, bias_hh), state);
    };
    return scan(linear(x, weight_ih, bias_ih), std::vector(Cell::states, Shape{units}), step)[0];
  }
};

}  // namespace trellis
