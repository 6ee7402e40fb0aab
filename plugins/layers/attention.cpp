// As torch.nn.MultiheadAttention on its own input (Vaswani et al. 2017): softmax(scale Q Kᵀ) V.
#include <trellis/layer.hpp>

using namespace trellis;

struct Attention {
  static constexpr auto help = "Multi-head self-attention over [time, channel]";
  static inline const std::tuple parameters{
      Integer{"heads", 1, "The number of heads, which must divide the number of channels",
              at_least_one},
      Flag{"causal", false, "Whether a step sees only itself and earlier ones"},
      Real{"scale", no_default, "Multiplies the logits; by default 1/√(channels of a head)"}};

  Tensor operator()(LayerBuilder& layer, Tensor x, std::int64_t heads, bool is_causal,
                    Tensor scale) const {
    LayerBuilder::expect_axes(x, 1);
    const std::int64_t time = x.size(0);
    const std::int64_t width = x.size(1);
    if (width % heads != 0) {
      throw InputError("the heads cannot share the channels of " + shape_text(x.shape) +
                       " equally");
    }
    const Tensor into =
        layer.matrix("in_proj_weight", {3 * width, width}, Init::uniform(std::sqrt(1.5 / width)));
    const auto [query, key, value] =
        split<3>(linear(x, into, layer.bias("in_proj_bias", 3 * width, Init::constant(0))));
    const auto by_head = [&](const Tensor& all) {
      return transpose(reshape(all, {time, heads, width / heads}), 0, 1);
    };

    scale = map([usual = std::sqrt(1.0 * heads / width)](
                    auto given) { return select(is_nan(given), usual, given); },
                scale);
    const Tensor scaled = map([](auto part, auto by) { return part * by; }, query, scale);
    Tensor logits = matmul(by_head(key), transpose(by_head(scaled)));  // [head, seen, seeing]
    if (is_causal) {
      const Tensor steps = layer.arange(time);
      logits = map([](auto logit, auto seen,
                      auto seeing) { return select(seen > seeing, -Range::unbounded, logit); },
                   logits, reshape(steps, {time, 1}), steps);
    }
    const Tensor mixed = matmul(transpose(softmax(logits, 1)), by_head(value));

    const Tensor out = layer.matrix("out_proj_weight", {width, width}, Init::fan_in(width));
    return linear(reshape(transpose(mixed, 0, 1), x.shape), out,
                  layer.bias("out_proj_bias", width, Init::constant(0)));
  }

  static Tensor softmax(const Tensor& logits, int axis) {
    const Tensor powers = map([](auto logit, auto top) { return exp(logit - top); }, logits,
                              maximum(detach(logits), {axis}));
    const Tensor share = map([](auto total) { return 1 / total; }, sum(powers, {axis}));
    return map([](auto power, auto by) { return power * by; }, powers, share);
  }
};
TRELLIS_LAYER(Attention, "attention")
