#include "runner/generation.hpp"

#include <algorithm>
#include <numeric>

#include <trellis/characters.hpp>

namespace trellis::runner {
namespace {

bool predicts_next_token(const Schema& schema) {
  return schema.task == Task::classification && schema.inputs == schema.positions &&
         schema.vocabulary == schema.outputs_per_position();
}

std::vector<double> first_tokens(const StoredNetwork& network, const Registry& registry,
                                 const TextRequest& request) {
  if (request.prompt) {
    const Settings settings = network.settings.under("dataset");
    NewRows read = registry.get<DatasetPlugin>(settings.text("type"))
                       .read_new_rows(settings, network.schema, *request.prompt);
    read.inputs.resize(read.inputs.size() - read.spare_positions);
    return std::move(read.inputs);
  }
  const Words& names = network.schema.targets[0].categories;
  for (const char* character : {"\n", " "}) {
    if (const auto found = std::ranges::find(names, character_name(character));
        found != names.end()) {
      return {static_cast<double>(found - names.begin())};
    }
  }
  return {0};
}

/// A loss without probabilities gives scores, which count as weights as far as they are positive.
std::size_t draw_token(std::vector<double> weights, double temperature, Random& random) {
  const auto likeliest = std::ranges::max_element(weights);
  const double highest = *likeliest;
  if (temperature == 0 || !(highest > 0)) {
    return likeliest - weights.begin();
  }
  double total = 0;
  for (double& weight : weights) {
    total += weight > 0 ? portable::pow(weight / highest, 1 / temperature) : 0;
    weight = total;
  }
  return std::upper_bound(weights.begin(), weights.end() - 1, total * random.uniform()) -
         weights.begin();
}

}  // namespace

std::string generate_text(const Results& results, const Panel& panel, const Registry& registry,
                          const TextRequest& request) {
  std::vector<StoredNetwork> networks;
  std::ranges::transform(panel.rows, std::back_inserter(networks),
                         [&](std::size_t run) { return results.network(run); });
  const Schema& schema = networks.front().schema;
  if (!predicts_next_token(schema)) {
    throw InputError("--generate needs a network that was trained on the dataset `text`");
  }
  Words characters;
  std::ranges::transform(schema.targets[0].categories, std::back_inserter(characters),
                         character_named);

  std::vector<double> tokens = first_tokens(networks.front(), registry, request);
  Random random(request.seed, Stream::analysis);
  std::string text;
  for (std::size_t count = 0; count < request.characters; ++count) {
    tokens.erase(tokens.begin(), tokens.end() - std::min(tokens.size(), schema.positions));
    std::vector<double> context = tokens;
    context.resize(schema.positions);  // a causal network ignores what follows
    std::vector<double> sums(characters.size());
    for (const StoredNetwork& network : networks) {
      const auto outputs = predict(network, context, registry);
      std::transform(sums.begin(), sums.end(), &outputs[(tokens.size() - 1) * sums.size()],
                     sums.begin(), std::plus());
    }
    const std::size_t token = draw_token(std::move(sums), request.temperature, random);
    tokens.push_back(token);
    text += characters[token];
  }
  return text;
}

}  // namespace trellis::runner
