#include "report/fine_maps.hpp"

#include <algorithm>
#include <set>

#include "analysis/escape.hpp"
#include "report/digits.hpp"
#include "report/paths.hpp"
#include "report/shortlist.hpp"

namespace trellis::analysis {
namespace {

/// Along a longer axis, a cell holds the best of several values.
constexpr std::size_t longest_side = 512;
constexpr std::size_t most_facets = 16;

/// The places of an axis's values along one side of a map.
struct MapSide {
  explicit MapSide(const Axis& along)
      : axis(&along),
        values(along.values.size() - (along.values.back().empty() ? 1 : 0)),
        stride((values + longest_side - 1) / longest_side) {}

  [[nodiscard]] std::size_t size() const { return (values + stride - 1) / stride; }
  [[nodiscard]] std::size_t place(std::size_t setting) const {
    return axis->codes[setting] / stride;
  }

  [[nodiscard]] nlohmann::json json() const {
    Words names;
    for (std::size_t code = 0; code < values; code += stride) {
      names.push_back(without_folders(axis->values[code]));
    }
    return {{"key", axis->key}, {"stride", stride}, {"names", names}};
  }

  const Axis* axis;
  std::size_t values;
  std::size_t stride;
};

/// The settings of one map: one problem, but for the map's own axes.
struct MapFacet {
  std::vector<std::size_t> settings;
  /// For each other axis, the levels that occur. The page's filters must keep just these.
  nlohmann::json covers = nlohmann::json::object();
};

/// Two axes, and the settings to show over them.
class MapPlane {
 public:
  MapPlane(const Study& study, const Axis& across, const Axis& down, const View& view)
      : study_(&study), across_(across), down_(down) {
    const std::size_t count = study.settings().size();
    const bool is_long = pool_size(across) > 1 || pool_size(down) > 1;
    if (!is_long || across_.values * down_.values > 2 * count) {
      return;
    }
    Partition cells(count);
    cells.refine(across);
    cells.refine(down);
    if (across_.values * down_.values <= 2 * cells.size()) {
      find_facets(cells, view);
    }
  }

  /// None unless the grid fills at least half of the plane.
  [[nodiscard]] const std::vector<MapFacet>& facets() const { return facets_; }
  [[nodiscard]] std::size_t cells() const { return across_.size() * down_.size(); }

  [[nodiscard]] nlohmann::json map(const MapFacet& facet, std::span<const Standing> standings,
                                   const std::string& metric, Statistic statistic,
                                   double line) const {
    const Preference preference(*study_, standings, metric, statistic);
    const Measure measure(*study_, metric);
    std::vector<double> values(cells(), no_value);
    std::vector<Preference::Key> keys(cells(), {infinity, infinity, infinity, infinity});
    for (const std::size_t setting : facet.settings) {
      const std::size_t cell = down_.place(setting) * across_.size() + across_.place(setting);
      if (const auto key = preference.key(setting); key < keys[cell]) {
        keys[cell] = key;
        values[cell] = measure.centre(measure.of(setting), statistic);
      }
    }
    nlohmann::json made = encoded(std::move(values), line);
    made.update(
        {{"across", across_.json()},
         {"down", down_.json()},
         {"covers", facet.covers},
         {"metric", metric},
         {"statistic", statistic_names.at(static_cast<std::size_t>(statistic))},
         {"chosenBy",
          facet.settings.size() > cells() ? preference.chosen_by(facet.settings.front()) : ""}});
    return made;
  }

 private:
  void find_facets(const Partition& cells, const View& view) {
    Partition problems(study_->settings().size());
    problems.refine(study_->rankings());
    std::vector<const Axis*> others;
    for (const Axis& axis : study_->axes()) {
      if (!axis.is_implied && !cells.determines(axis)) {
        others.push_back(&axis);
        if (axis.is_of_problem) {
          problems.refine(axis);
        }
      }
    }
    facets_.resize(std::min(problems.size(), most_facets));
    const SettingFilter is_kept(*study_, view, {across_.axis, down_.axis});
    for (std::size_t setting = 0; setting < study_->settings().size(); ++setting) {
      if (problems.group_of(setting) < facets_.size() && is_kept(setting) &&
          across_.axis->codes[setting] < across_.values &&
          down_.axis->codes[setting] < down_.values) {
        facets_[problems.group_of(setting)].settings.push_back(setting);
      }
    }
    std::erase_if(facets_, [](const MapFacet& facet) { return facet.settings.empty(); });
    for (MapFacet& facet : facets_) {
      for (const Axis* axis : others) {
        std::set<std::size_t> levels;
        const std::size_t pool = pool_size(*axis);
        for (const std::size_t setting : facet.settings) {
          levels.insert(axis->codes[setting] / pool * pool);
        }
        facet.covers[axis->key] = levels;
      }
    }
  }

  /// No value is rounded onto or across `line`, which divides the colours.
  static nlohmann::json encoded(std::vector<double> values, double line) {
    std::vector<double> distinct;
    std::ranges::copy_if(values, std::back_inserter(distinct),
                         [](double it) { return !std::isnan(it); });
    const Quartiles middle = quartiles(distinct);
    const int digits = digits_apart({middle.q1, middle.q3}, 3);
    for (double& value : values) {
      const double rough = to_digits(value, digits);
      const bool crosses = (rough <=> line) != (value <=> line);
      value = crosses ? to_digits(value, digits_apart({value, line}, digits)) : rough;
    }
    distinct = values;
    std::erase_if(distinct, [](double it) { return std::isnan(it); });
    std::ranges::sort(distinct);
    distinct.erase(std::unique(distinct.begin(), distinct.end()), distinct.end());

    // None of these needs an escape in the page.
    constexpr std::string_view alphabet =
        "0123456789ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz!#$%&()*+,-.:;=?@[]^_{|}~";
    std::size_t width = 1;
    for (std::size_t room = alphabet.size(); room <= distinct.size(); room *= alphabet.size()) {
      ++width;
    }
    std::string cells;
    for (const double value : values) {
      std::size_t place =
          std::isnan(value) ? 0 : std::ranges::upper_bound(distinct, value) - distinct.begin();
      for (std::size_t digit = 0; digit < width; ++digit, place /= alphabet.size()) {
        cells += alphabet[place % alphabet.size()];
      }
    }
    return {{"values", distinct}, {"alphabet", alphabet}, {"width", width}, {"cells", cells}};
  }

  const Study* study_;
  MapSide across_;
  MapSide down_;
  std::vector<MapFacet> facets_;
};

/// Gathers different maps until there is no room.
class MapShelf {
 public:
  MapShelf(const Study& study, std::span<const Standing> standings, std::size_t budget)
      : study_(&study), standings_(standings), room_(budget) {}

  void add(const Axis& across, const Axis& down, const View& view, const Words& metrics,
           std::span<const Statistic> statistics) {
    const MapPlane plane(*study_, across, down, view);
    for (const std::string& metric : metrics) {
      for (const Statistic statistic : statistics) {
        for (const MapFacet& facet : plane.facets()) {
          const auto [first, second] = std::minmax(across.key, down.key);
          const nlohmann::json name{first, second, metric, statistic, facet.covers};
          if (2 * plane.cells() <= room_ && names_.insert(json_text(name)).second) {
            const double line =
                view.lines.empty()
                    ? no_value
                    : line_heights(*study_, view.lines.front(), std::span(facet.settings).first(1))
                          .front();
            keep(plane.map(facet, standings_, metric, statistic, line));
          }
        }
      }
    }
  }

  nlohmann::json take() && { return std::move(maps_); }

 private:
  void keep(nlohmann::json map) {
    if (const std::size_t size = json_text(map).size(); size <= room_ && !map["values"].empty()) {
      room_ -= size;
      maps_.push_back(std::move(map));
    }
  }

  const Study* study_;
  std::span<const Standing> standings_;
  std::size_t room_;
  std::set<std::string> names_;
  nlohmann::json maps_ = nlohmann::json::array();
};

}  // namespace

nlohmann::json fine_maps(const Study& study, std::span<const Standing> standings,
                         std::span<const View> views, std::size_t budget) {
  // Of lone runs, the page takes the median for the mean.
  const bool has_replicates = study.query().rows.size() > study.settings().size();
  constexpr std::array both{Statistic::median, Statistic::mean};
  const auto& axes = study.axes();
  MapShelf shelf(study, standings, budget);
  for (View view : views) {
    view.choices.insert(views.front().choices.begin(), views.front().choices.end());
    const auto across = std::ranges::find(axes, view.choice("across"), &Axis::key);
    const auto down = std::ranges::find(axes, view.choice("down"), &Axis::key);
    if (across != axes.end() && down != axes.end() && across != down) {
      view.filters.insert(views.front().filters.begin(), views.front().filters.end());
      view.choices.emplace("metric", study.rankings().values);
      const bool uses_mean = has_replicates && view.choice("statistic") == "mean";
      shelf.add(*across, *down, view, view.choices.at("metric"),
                std::span(both).subspan(uses_mean ? 1 : 0, 1));
    }
  }
  Words others = study.metric_names();
  std::erase_if(others, [&](const std::string& name) {
    return is_component(*std::ranges::find(study.results().metrics(), name, &Metric::name));
  });
  for (const Words& metrics : {study.rankings().values, others}) {
    for (auto one = axes.begin(); one != axes.end(); ++one) {
      for (auto other = one + 1; other != axes.end() && !one->is_implied; ++other) {
        if (!other->is_implied) {
          shelf.add(*one, *other, {}, metrics, std::span(both).first(has_replicates ? 2 : 1));
        }
      }
    }
  }
  return std::move(shelf).take();
}

}  // namespace trellis::analysis
