// Will the next close be higher? A day's features use that day and the 30 before it, and a window
// tests on the days after those that it trains on.
#include <trellis/dataset.hpp>

#include "price_file.hpp"

using namespace trellis;

struct Prices {
  static constexpr auto help = "The direction of the next close, in walk-forward windows of days";
  static constexpr std::size_t history = 30;

  static Parameter column(const std::string& name) {
    return Text{name, no_default, "The column of the day's " + name + ", if its name is unusual",
                Parameter::Type::names};
  }
  static inline const Parameters parameters = with_table_parameters({
      Path{"path", "A table of daily prices; without one, a generated random walk"},
      column("date"),
      column("open"),
      column("high"),
      column("low"),
      column("close"),
      Choice{"missing", {"error", "drop"}, "What to do with a day that lacks some of its prices"},
      Integer{"train_days", 80, "The number of training days in each window", {1, 1e6}},
      Integer{"test_days", 25, "The number of test days in each window", {1, 1e6}},
      Integer{"stride",
              no_default,
              "Days from one window's start to the next; by default the windows do not overlap",
              {1, 1e6}},
      Integer{"window", no_default, "The window to run; all in turn by default", at_least_one}.as(
          Role::replicate),
      scale_parameter("standard"),
  });
  static inline const Words split_keys{"validation"};

  /// Its changes are independent, so that nothing can beat a coin on it.
  static PriceSeries random_walk() {
    constexpr std::size_t days = 2701;
    Random random(0, Stream::data);
    PriceSeries series{.notes = {"no `path` is given, so this is a generated random walk"}};
    const auto moved = [&](double deviation) { return portable::exp(deviation * random.normal()); };
    const auto beyond = [&] { return 1 + 0.005 * std::abs(random.normal()); };
    for (double close = 1000; series.days.size() < days;) {
      const double open = close * moved(0.004);
      close = open * moved(0.012);
      series.days.push_back(
          {std::max(open, close) * beyond(), std::min(open, close) / beyond(), close, open});
    }
    return series;
  }

  static std::vector<double> features_of(const std::vector<TradingDay>& days, std::size_t today) {
    const auto change = [&](std::size_t ago) {
      return days[today - ago].close / days[today - ago - 1].close - 1;
    };
    const TradingDay& day = days[today];
    std::vector features{day.high, day.low, day.close, day.open, change(0)};
    for (const std::size_t span : {std::size_t{5}, std::size_t{10}, history}) {
      double sum = 0;
      for (std::size_t ago = 0; ago < span; ++ago) {
        sum += change(ago);
      }
      features.push_back(sum / span);
    }
    for (std::size_t ago = 1; ago <= 5; ++ago) {
      features.push_back(change(ago));
    }
    return features;
  }

  /// The test accuracy of always answering as most of a window's training days did.
  static double majority_accuracy(const Dataset& data) {
    double right = 0;
    for (const Window& window : data.windows) {
      const double* train = &data.rows.targets[window.first];
      const double* test = train + window.train;
      const double answer = std::accumulate(train, test, 0.0) >= 0 ? 1 : -1;
      right += static_cast<double>(std::count(test, test + window.test, answer)) / window.test;
    }
    return right / data.windows.size();
  }

  static PriceSeries training_series(const Settings& settings) {
    if (!settings.has("path")) {
      return random_walk();
    }
    DataTable table(settings, "path", true);
    return read_prices(table, settings);
  }

  static void read(Dataset& data, const Settings& settings) {
    const PriceSeries series = training_series(settings);
    const auto& days = series.days;
    for (const char* name : {"high", "low", "close", "open", "change", "mean5", "mean10", "mean30",
                             "change1", "change2", "change3", "change4", "change5"}) {
      data.schema.features.push_back({name});
    }
    data.schema.targets = {{"direction"}};
    data.schema.two_values = {-1, 1};
    for (std::size_t today = history; today + 1 < days.size(); ++today) {
      data.rows.add(features_of(days, today),
                    std::array{days[today + 1].close > days[today].close ? 1.0 : -1.0});
      if (!series.dates.empty()) {
        data.days.push_back(series.dates[today]);
      }
    }

    Window window{0, settings.count("train_days"), settings.count("test_days")};
    const std::size_t samples = window.train + window.test;
    const auto stride = static_cast<std::size_t>(settings.real_or("stride", history + samples));
    for (; window.first + samples <= data.rows.count; window.first += stride) {
      data.windows.push_back(window);
    }
    if (data.windows.empty()) {
      throw settings.error("path", fmt::format("a window needs {} trading days, and there are {}",
                                               history + samples + 1, days.size()));
    }
    data.notes = series.notes;
    data.notes.push_back(fmt::format("the majority rule is right on {:.1f}% of test days",
                                     100 * majority_accuracy(data)));
  }

  /// A row for each trading day after the first 30, oldest first, with its date.
  static NewRows read_new_rows(const Settings& settings, const Schema& /*schema*/,
                               const NewFile& file) {
    ColumnList kept;
    TableFormat format = TableFormat::for_new_file(settings);
    format.keeps_bad_lines = true;
    format.verbatim = [&](const DataTable& header) {
      kept = file.kept_columns(header);
      if (const std::size_t date = date_column(header, settings);
          std::ranges::count(kept, date) == 0) {
        kept.insert(kept.begin(), date);
      }
      return kept;
    };
    DataTable table({file.path}, format);
    const PriceSeries series = read_prices(table, settings);
    if (series.days.size() <= history) {
      throw table.file().error(fmt::format("a forecast needs {} trading days, and there are {}",
                                           history + 1, series.days.size()));
    }
    NewRows read{.days = {series.dates.begin() + history, series.dates.end()},
                 .notes = series.notes};
    read.notes.push_back(fmt::format("the first {} serve only as history", history));
    for (std::size_t today = history; today < series.days.size(); ++today) {
      std::ranges::copy(features_of(series.days, today), std::back_inserter(read.inputs));
    }
    for (const std::size_t column : kept) {
      read.kept.push_back(text_column(table, column, std::span(series.rows).subspan(history)));
    }
    return read;
  }
};

TRELLIS_DATASET(Prices, "prices")
