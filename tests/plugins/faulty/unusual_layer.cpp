// Sound maps that the shortcuts of a map's gradient could get wrong.
#include <trellis/layer.hpp>

using namespace trellis;

namespace {

template <class V>
V squared(const V& x) {
  return x * x;
}
/// Its derivative reads the registers, which leaves no trace.
template <class V>
Partial<V> squared(const Partial<V>& x) {
  V copy = 0;
  copy.registers = x.value.registers;
  return {{squared(x.value), 2 * copy * x.slope}, x.varies};
}

}  // namespace

struct UnusualLayer {
  static inline const std::tuple parameters{
      Choice{"form", {"flipped", "registers", "rounded"}, "Which map it is"},
      Flag{"traced", true, "Whether the formula can be traced"}};

  Tensor operator()(LayerBuilder& layer, Tensor x, const std::string& form, bool is_traced) const {
    const auto apply = [=](auto formula, const auto&... arguments) {
      return map(
          [=](auto first, auto... others) {
            return !is_traced && any(is_nan(first)) ? first : formula(first, others...);
          },
          arguments...);
    };
    if (form == "flipped") {
      const Tensor weight = layer.weights("weight", x.shape, Init::uniform(1));
      return apply([](auto value, auto by) { return value * by; }, x, flip(weight, 0));
    }
    return form == "registers" ? apply([](auto value) { return squared(value); }, x)
                               : apply([](auto value) { return value / 41 * 41; }, x);
  }
};
TRELLIS_LAYER(UnusualLayer, "unusual_layer")
