// As torch.nn.Embedding.
#include <trellis/layer.hpp>

using namespace trellis;

struct Embedding {
  static constexpr auto help = "Looks up a learned vector for each token";
  static inline const std::tuple parameters{
      Integer{"width", no_default, "The embedding dimension", at_least_one}.required(),
      Integer{"count", no_default, "The number of tokens; by default the dataset's vocabulary",
              at_least_one}};

  Tensor operator()(LayerBuilder& layer, Tensor x, std::int64_t width, std::int64_t count) const {
    const Tensor table =
        layer.weights("weight", {layer.expect_tokens(x, count), width}, Init::normal(1));
    layer.share(transpose(table));
    return gather(table, x);
  }
};
TRELLIS_LAYER(Embedding, "embedding")
