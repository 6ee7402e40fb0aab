#include "data/data_cache.hpp"

#include <algorithm>
#include <map>
#include <mutex>
#include <new>
#include <shared_mutex>
#include <tuple>
#include <unordered_map>

#include <fmt/format.h>

#include <trellis/interface/loss.hpp>

#include "data/describe.hpp"
#include "data/prepare.hpp"
#include "data/source.hpp"
#include "data/split.hpp"
#include "data/stratify.hpp"
#include "data/stream.hpp"

namespace trellis {
namespace {

constexpr std::string_view dataset_section = "dataset.";

/// Appends the `dataset.*` settings whose names `is_wanted` to `key`.
void spell_settings(const Settings& settings, std::string& key, auto is_wanted) {
  const Settings::Values& values = settings.values();
  for (auto each = values.lower_bound(dataset_section);
       each != values.end() && each->first.starts_with(dataset_section); ++each) {
    const std::string_view name = std::string_view(each->first).substr(dataset_section.size());
    if (name != "label" && name != "positive" && is_wanted(name)) {
      key.append(name).push_back('\0');
      key.append(settings.read(*each)).push_back('\0');
    }
  }
}

/// One way to split one source.
struct Recipe {
  const Source* source = nullptr;
  SplitRule rule;
  std::shared_ptr<const DatasetFacts> facts;
  bool is_seeded = false;

  /// 0 where the seed changes nothing, so that all seeds share the data.
  [[nodiscard]] std::uint64_t seed(const Settings& settings, std::uint64_t run_seed) const {
    if (!is_seeded) {
      return 0;
    }
    return settings.has("dataset.seed") ? settings.count("dataset.seed") : run_seed;
  }
  [[nodiscard]] std::shared_ptr<const Dataset> data(std::uint64_t seed) const {
    return source->for_seed(rule.cv > 0 ? rule.test_seed : seed);
  }
  /// Small copies cost nothing and are quicker to read. Bytes would take more room as a table.
  [[nodiscard]] bool may_share_inputs() const {
    constexpr std::size_t fewest_numbers = 1U << 20U;
    const Dataset& data = source->sample();
    return (data.rows.count + data.test.count) * data.schema.inputs >= fewest_numbers &&
           !data.rows.bytes && (rule.history > 1 || !source->is_random());
  }
};

DatasetFacts gather_facts(const Source& source, const SplitRule& rule) {
  const Dataset& data = source.sample();
  DatasetFacts facts{data.schema, source.content_hash(), data.defaults, source.sampling()};
  for (const auto& [name, share] :
       {std::pair{"validation", rule.validation}, {"test", rule.test}}) {
    if (source.declares(name)) {
      facts.defaults.emplace(std::string(dataset_section) + name, number_text(share));
    }
  }
  if (rule.history > 0) {
    facts.defaults.emplace("dataset.split", "time");
    facts.defaults.emplace("dataset.horizon", "1");
  }
  if (count_classes(data.schema) == 2) {
    auto sizes = class_sizes(data);
    // It may decide what is watched, so test rows that all runs share have no say in it.
    if (rule.folds == 0 && data.windows.empty() && (rule.cv > 0 || !rule.shuffles(data))) {
      const RowPartition rows = partition(data, rule, 0);
      for (const std::uint32_t row : rows.rows[static_cast<std::size_t>(Split::test)]) {
        if (!rows.has_own_test) {
          --sizes[class_of(data, row)];
        }
      }
    }
    facts.rarer_class = sizes[0] < sizes[1] ? 0 : 1;
  }
  if (!data.windows.empty()) {
    facts.replicates["dataset.window"] = data.windows.size();
  } else if (rule.folds > 0) {
    facts.replicates["dataset.fold"] = rule.folds;
  }
  if (rule.cv > 0) {
    facts.sampling.generates_rows = facts.sampling.generates_test = false;
    facts.replicates["dataset.cv_fold"] = rule.cv;
  }
  if (rule.refits) {
    facts.replicates.erase("dataset.cv_fold");
  }
  // Only declared keys enter a run's id, so its replicates would all be one run.
  for (const auto& [key, count] : facts.replicates) {
    if (!source.declares(key.substr(dataset_section.size()))) {
      throw InputError("dataset.type", "this plugin must declare the key " + key);
    }
  }
  return facts;
}

/// In one run's copy, at most.
std::size_t numbers_in(const Dataset& data, const SplitRule& rule) {
  const std::size_t inputs = data.schema.inputs * std::max<std::size_t>(rule.history, 1);
  return (data.rows.count + data.test.count) * (inputs + data.schema.target_width());
}

/// Whoever takes the lock first prepares the data.
template <class T>
struct DataSlot {
  std::mutex mutex;
  std::optional<Data<T>> data;
};

}  // namespace

struct DataCache::State {
  explicit State(const Catalog& plugins) : catalog(plugins) {}

  const Recipe& recipe(const Settings& settings) {
    thread_local std::string key;
    key.clear();
    spell_settings(settings, key, [](std::string_view) { return true; });
    if (settings.has("train.loss")) {
      key += settings.text("train.loss");
    }
    {
      const std::shared_lock lock(recipes_mutex);
      if (const auto found = recipes.find(key); found != recipes.end()) {
        return found->second;
      }
    }
    const std::unique_lock lock(recipes_mutex);
    const Settings own = settings.under("dataset");
    const Source& whole = source(own);
    Recipe made{.rule = SplitRule::from(split_settings(whole.plugin(), own), whole.sample())};
    const SplitRule& rule = made.rule;
    made.source = &without_test_categories(
        whole, rule, own.has("seed") ? std::optional(own.count("seed")) : std::nullopt);
    const Dataset& data = made.source->sample();
    made.is_seeded = (made.source->is_random() && rule.cv == 0) || rule.shuffles(data) ||
                     rule.label_noise > 0 || data.schema.is_streamed;
    auto& shared = facts[{made.source, rule.folds, rule.cv, rule.refits, rule.validation, rule.test,
                          rule.shuffles(data), rule.test_seed}];
    if (!shared) {
      shared = std::make_shared<const DatasetFacts>(gather_facts(*made.source, made.rule));
    }
    made.facts = shared;
    return recipes.emplace(key, std::move(made)).first->second;
  }

  const Source& without_test_categories(const Source& whole, const SplitRule& rule,
                                        std::optional<std::uint64_t> fixed_seed) {
    if (whole.is_random()) {
      return whole;
    }
    // What the test rows depend on.
    auto& dropped = test_only[{&whole, rule.test, rule.validation, rule.cv > 0,
                               rule.is_in_time_order, fixed_seed}];
    if (!dropped) {
      dropped = test_only_categories(whole.sample(), rule, fixed_seed);
    }
    if (dropped->empty()) {
      return whole;
    }
    auto& narrow = narrow_sources[{&whole, *dropped}];
    return narrow ? *narrow : narrow.emplace(whole.without(*dropped));
  }

  const Source& source(const Settings& settings) {
    const auto& plugin = catalog.get<DatasetPlugin>(settings.text("type"));
    std::string key;
    spell_settings(settings, key, [&](std::string_view name) {
      return name != "seed" && !is_split_key(plugin, settings, name);
    });
    const std::optional<Task> task = settings.has("train.loss")
                                         ? catalog.get<LossPlugin>(settings.text("train.loss")).task
                                         : std::nullopt;
    const auto [first, last] = sources.equal_range(key);
    for (auto each = first; each != last; ++each) {
      const Dataset& data = each->second.sample();
      if (!data.follows_loss || data.task_of_loss == task) {
        return each->second;
      }
    }
    try {
      return sources.emplace(key, Source(plugin, settings, task))->second;
    } catch (const std::bad_alloc&) {
      throw settings.error("type", fmt::format("there is not enough memory to hold this dataset{}",
                                               sources.empty() ? "" : " beside the grid's others"));
    }
  }

  template <class T>
  std::shared_ptr<DataSlot<T>> slot(const Source* source, const SplitRule& rule,
                                    std::uint64_t seed) {
    const std::lock_guard lock(slots_mutex);
    if (slots.size() >= next_sweep) {
      std::erase_if(slots, [](const auto& each) { return each.second.expired(); });
      next_sweep = 2 * slots.size() + 64;
    }
    const auto [entry, is_new] = slots.try_emplace({source, seed, sizeof(T), rule});
    auto found = std::static_pointer_cast<DataSlot<T>>(entry->second.lock());
    if (!found) {
      found = std::make_shared<DataSlot<T>>();
      entry->second = found;
      if (!is_new) {
        keep_if_room(found, sizeof(T) * numbers_in(source->sample(), rule));
      }
    }
    latest = found;
    return found;
  }

  /// Data that is needed a second time is likely to be needed again, as by each setting of a
  /// search.
  void keep_if_room(std::shared_ptr<void> slot, std::size_t bytes) {
    constexpr std::size_t most_bytes = std::size_t{32} << 20U;
    constexpr std::size_t overhead = 2048;
    if (kept_bytes + bytes + overhead <= most_bytes) {
      kept_bytes += bytes + overhead;
      kept.push_back(std::move(slot));
    }
  }

  /// Null where the run gets its own copy, as do the runs of the first split that is asked for: a
  /// grid with only one is better served by that.
  std::shared_ptr<EncodedTables> tables_for(const Recipe& recipe, const SplitRule& rule,
                                            std::uint64_t seed, bool has_others = false) {
    if (!recipe.may_share_inputs()) {
      return nullptr;
    }
    if (recipe.source->is_random()) {
      return std::make_shared<EncodedTables>();
    }
    const std::lock_guard lock(slots_mutex);
    const auto& [first_rule, first_seed, tables] =
        shared_tables.try_emplace(recipe.source, rule, seed, std::make_shared<EncodedTables>())
            .first->second;
    return has_others || rule.history > 1 || rule != first_rule || seed != first_seed ? tables
                                                                                      : nullptr;
  }

  const Catalog& catalog;

  std::shared_mutex recipes_mutex;
  std::unordered_map<std::string, Recipe> recipes;
  std::multimap<std::string, Source> sources;
  std::map<std::tuple<const Source*, double, double, bool, bool, std::optional<std::uint64_t>>,
           std::optional<CategoryMarks>>
      test_only;
  std::map<std::pair<const Source*, CategoryMarks>, std::optional<Source>> narrow_sources;
  std::map<std::tuple<const Source*, std::size_t, std::size_t, bool, double, double, bool,
                      std::uint64_t>,
           std::shared_ptr<const DatasetFacts>>
      facts;

  std::mutex slots_mutex;
  std::map<std::tuple<const Source*, std::uint64_t, std::size_t, SplitRule>, std::weak_ptr<void>>
      slots;
  std::vector<std::shared_ptr<void>> kept;
  std::size_t kept_bytes = 0;
  std::size_t next_sweep = 0;
  std::map<const Source*, std::tuple<SplitRule, std::uint64_t, std::shared_ptr<EncodedTables>>>
      shared_tables;
  std::map<std::pair<const Recipe*, std::uint64_t>, SplitSizes> known_sizes;
  /// Outlives its runs, because the next ones mostly want the same data.
  std::shared_ptr<void> latest;
};

DataCache::DataCache(const Catalog& catalog) : state_(std::make_unique<State>(catalog)) {}

DataCache::~DataCache() = default;

std::shared_ptr<const DatasetFacts> DataCache::facts(const Settings& settings) const {
  return state_->recipe(settings).facts;
}

SplitSizes DataCache::sizes(const Settings& settings, std::uint64_t run_seed) const {
  const Recipe& recipe = state_->recipe(settings);
  const bool has_groups = !recipe.source->sample().groups.empty();
  const std::uint64_t seed = has_groups ? recipe.seed(settings, run_seed) : 0;
  const std::lock_guard lock(state_->slots_mutex);
  auto known = state_->known_sizes.find({&recipe, seed});
  if (known == state_->known_sizes.end()) {
    const SplitSizes sizes =
        count_rows(has_groups ? *recipe.data(seed) : recipe.source->sample(), recipe.rule, seed);
    known = state_->known_sizes.emplace(std::pair(&recipe, seed), sizes).first;
  }
  return known->second;
}

SplitDataset DataCache::split(const Settings& settings, std::uint64_t run_seed) const {
  const Recipe& recipe = state_->recipe(settings);
  const std::uint64_t seed = recipe.seed(settings, run_seed);
  const auto data = recipe.data(seed);
  return {data, recipe.rule, partition(*data, recipe.rule, seed)};
}

bool DataCache::shares_inputs(const Settings& settings) const {
  return state_->recipe(settings).may_share_inputs();
}

bool DataCache::is_same_for_all_seeds(const Settings& settings) const {
  return !state_->recipe(settings).is_seeded || settings.has("dataset.seed");
}

std::string DataCache::describe(const Settings& settings, std::uint64_t run_seed) const {
  const Recipe& recipe = state_->recipe(settings);
  return settings.text("dataset.type") + ": " +
         describe_data(recipe.source->sample(), sizes(settings, run_seed), recipe.rule);
}

template <class T>
std::shared_ptr<const Data<T>> DataCache::prepare(const Settings& settings, std::uint64_t run_seed,
                                                  bool takes_tokens,
                                                  std::optional<InputScaling> kept) const {
  const Recipe& recipe = state_->recipe(settings);
  const std::uint64_t seed = recipe.seed(settings, run_seed);
  SplitRule rule = recipe.rule;
  rule.holds_tokens = takes_tokens;
  rule.kept_scaling = std::move(kept);
  const auto slot = state_->slot<T>(recipe.source, rule, seed);
  const std::lock_guard lock(slot->mutex);
  if (!slot->data) {
    try {
      const auto data = recipe.data(seed);
      slot->data = std::move(prepare_data<T>(*data, {{{rule, seed}}},
                                             state_->tables_for(recipe, rule, seed).get())[0]);
      if (data->schema.is_streamed) {
        slot->data->stream = sample_stream(*data, *slot->data, rule.label_noise, seed);
      }
    } catch (const std::bad_alloc&) {
      const Dataset& data = recipe.source->sample();
      const std::size_t rows = data.rows.count + data.test.count;
      const std::size_t width = data.schema.inputs + data.schema.target_width();
      throw std::runtime_error(fmt::format(
          "there is not enough memory for this run's copy of the data: {} rows of {} inputs and "
          "outputs take {:.0f} MB",
          rows, width, 1e-6 * rows * width * sizeof(T)));
    }
  }
  return {slot, &*slot->data};
}

template <class T>
std::vector<std::shared_ptr<void>> DataCache::prepare_together(std::span<const SeededSettings> runs,
                                                               bool takes_tokens) const {
  if (runs.size() < 2) {
    return {};
  }
  const Recipe& first = state_->recipe(runs[0].settings);
  if (!first.may_share_inputs() || first.source->is_random() ||
      first.source->sample().schema.is_streamed) {
    return {};
  }
  // Whoever asks for one of these meanwhile waits for it, and those that another thread has in
  // hand are left to it.
  std::vector<std::shared_ptr<void>> slots;
  std::vector<std::unique_lock<std::mutex>> locks;
  std::vector<DataSlot<T>*> empty_slots;
  std::vector<WantedSplit> wanted;
  for (const auto& [settings, run_seed] : runs) {
    const Recipe& recipe = state_->recipe(settings);
    if (recipe.source != first.source) {
      continue;
    }
    WantedSplit own{recipe.rule, recipe.seed(settings, run_seed)};
    own.rule.holds_tokens = takes_tokens;
    const auto slot = state_->slot<T>(recipe.source, own.rule, own.seed);
    if (std::ranges::count(slots, slot) > 0) {
      continue;
    }
    slots.push_back(slot);
    if (std::unique_lock lock(slot->mutex, std::try_to_lock); lock && !slot->data) {
      locks.push_back(std::move(lock));
      empty_slots.push_back(slot.get());
      wanted.push_back(std::move(own));
    }
  }
  if (wanted.size() > 1) {
    try {
      const auto tables = state_->tables_for(first, wanted[0].rule, wanted[0].seed, true);
      for (auto slot = empty_slots.begin();
           Data<T> & data : prepare_data<T>(first.source->sample(), wanted, tables.get())) {
        (*slot++)->data = std::move(data);
      }
    } catch (const std::exception&) {  // `prepare` finds out whose fault it is
    }
  }
  return slots;
}

template std::vector<std::shared_ptr<void>> DataCache::prepare_together<float>(
    std::span<const SeededSettings>, bool) const;
template std::vector<std::shared_ptr<void>> DataCache::prepare_together<double>(
    std::span<const SeededSettings>, bool) const;
template std::shared_ptr<const Data<float>> DataCache::prepare(const Settings&, std::uint64_t, bool,
                                                               std::optional<InputScaling>) const;
template std::shared_ptr<const Data<double>> DataCache::prepare(const Settings&, std::uint64_t,
                                                                bool,
                                                                std::optional<InputScaling>) const;

}  // namespace trellis
