#include "data/data_cache.hpp"

#include <thread>

#include <gtest/gtest.h>

#include <trellis/dataset.hpp>

namespace trellis {
namespace {

struct CountedLine {
  static inline int reads = 0;
  static inline const Parameters parameters{Real{"noise", 0, "Added to the first target"}};

  static void read(Dataset& data, const Settings& /*settings*/) {
    ++reads;
    for (int row = 0; row < 20; ++row) {
      data.rows.add({row / 2.0}, {row / 3.0});
    }
  }
  static void generate(Dataset& data, const Settings& settings, Random& random) {
    if (settings.real_or("noise", 0) > 0) {
      data.rows.targets[0] += random.normal();
    }
  }
};

struct UndeclaredWindows {
  static void read(Dataset& data, const Settings& settings) {
    CountedLine::read(data, settings);
    data.windows = {{0, 5, 5}, {10, 5, 5}};
  }
};

struct OwnHistory {
  static inline const Parameters parameters{Integer{"history", 3, "Years of records"},
                                            Real{"cv", 2, "The coefficient of variation"}};

  static void read(Dataset& data, const Settings& settings) { CountedLine::read(data, settings); }
};

class DataCacheTest : public testing::Test, public Catalog {
 protected:
  DataCacheTest() { CountedLine::reads = 0; }

  [[nodiscard]] const Plugin& find(Kind /*kind*/, std::string_view name) const override {
    if (name == "own") {
      return own;
    }
    return name == "line" ? static_cast<const Plugin&>(plugin) : windows;
  }
  [[nodiscard]] bool contains(Kind /*kind*/, std::string_view /*name*/) const override {
    return true;
  }
  [[nodiscard]] Words names(Kind /*kind*/) const override { return {}; }
  static Settings with(Settings::Values values) {
    values["dataset.type"] = "line";
    return Settings(std::move(values));
  }

  DatasetOf<CountedLine> plugin;
  DatasetOf<UndeclaredWindows> windows;
  DatasetOf<OwnHistory> own;
  DataCache cache{*this};
};

TEST_F(DataCacheTest, ReadsOnceForAllSplitsSeedsAndThreads) {
  std::vector<std::jthread> threads;
  for (const char* share : {"0", "0.1", "0.2", "0.3"}) {
    threads.emplace_back([&, share] {
      const Settings settings = with({{"dataset.test", share}, {"dataset.noise", "1"}});
      for (std::uint64_t seed = 0; seed < 20; ++seed) {
        EXPECT_EQ((*cache.prepare<float>(settings, seed))[Split::test].rows,
                  cache.sizes(settings, seed)[Split::test]);
      }
    });
  }
  threads.clear();
  EXPECT_EQ(CountedLine::reads, 1);
}

TEST_F(DataCacheTest, EqualDataIsOneObject) {
  const auto first = cache.prepare<float>(with({}), 1);
  EXPECT_EQ(first, cache.prepare<float>(with({{"dataset.label", "a"}, {"dataset.test", "0"}}), 2));

  const auto noisy = cache.prepare<float>(with({{"dataset.noise", "1"}}), 3);
  EXPECT_NE(noisy, cache.prepare<float>(with({{"dataset.noise", "1"}}), 4));
  EXPECT_EQ(noisy, cache.prepare<float>(with({{"dataset.noise", "1"}, {"dataset.seed", "3"}}), 4));
}

TEST_F(DataCacheTest, LetsGoOfDataThatNoRunUses) {
  const Settings settings = with({{"dataset.test", "0.5"}});
  const std::weak_ptr first = cache.prepare<double>(settings, 1);
  const auto second = cache.prepare<double>(settings, 2);
  EXPECT_TRUE(first.expired());
}

TEST_F(DataCacheTest, KeepsSmallDataThatIsNeededAgain) {
  const Settings settings = with({{"dataset.test", "0.5"}});
  std::ignore = cache.prepare<double>(settings, 1);
  std::ignore = cache.prepare<double>(settings, 2);
  const std::weak_ptr again = cache.prepare<double>(settings, 1);
  std::ignore = cache.prepare<double>(settings, 3);
  EXPECT_FALSE(again.expired());
}

TEST_F(DataCacheTest, RefusesWindowsThatNoKeyTellsApart) {
  const Settings settings(Settings::Values{{"dataset.type", "windows"}});
  EXPECT_THROW(std::ignore = cache.facts(settings), InputError);
}

TEST_F(DataCacheTest, Float32IsTheRoundedFloat64) {
  const Settings settings = with({{"dataset.scale", "standard"}});
  const auto narrow = cache.prepare<float>(settings, 1);
  const auto wide = cache.prepare<double>(settings, 1);
  for (std::size_t row = 0; row < 20; ++row) {
    EXPECT_EQ((*narrow)[Split::train].targets[row],
              static_cast<float>((*wide)[Split::train].targets[row]));
  }
}

TEST_F(DataCacheTest, LeavesAPluginTheKeysThatItDeclaresItself) {
  for (const char* cv : {"2", "3"}) {
    const Settings settings(
        Settings::Values{{"dataset.type", "own"}, {"dataset.history", "3"}, {"dataset.cv", cv}});
    EXPECT_TRUE(cache.facts(settings)->replicates.empty());
    EXPECT_EQ(cache.facts(settings)->schema.inputs, 1U);
    EXPECT_EQ(cache.sizes(settings, 1)[Split::train], 20U);
  }
  EXPECT_EQ(CountedLine::reads, 2);
}

}  // namespace
}  // namespace trellis
