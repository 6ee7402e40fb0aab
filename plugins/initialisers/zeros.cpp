#include <trellis/initialiser.hpp>

struct Zeros {
  static constexpr auto help = "All weights 0";

  void operator()(const trellis::LayerStart& /*layer*/) const {}
};
TRELLIS_INITIALISER(Zeros, "zeros")
