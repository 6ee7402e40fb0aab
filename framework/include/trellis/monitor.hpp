// A monitor is a struct with
//
//   double operator()(MonitoredRun& run, parameters...) const;      or one that returns `Values`
//   void plan(MonitorPlan& plan, const ModelPlan& model, parameters...) const;            optional
//   void finish_together(std::span<Values> runs) const;                                   optional
//
// It keeps nothing between calls, so a value cannot depend on which other epochs are recorded.
#pragma once

#include <cmath>
#include <numeric>

#include <trellis/interface/monitor.hpp>
#include <trellis/plain_arguments.hpp>
#include <trellis/portable_maths.hpp>

namespace trellis {

inline double dot(ValueSpan first, ValueSpan second) {
  return std::inner_product(first.begin(), first.end(), second.begin(), 0.0);
}
inline double norm(ValueSpan values) { return std::sqrt(dot(values, values)); }

TRELLIS_HOOK(MonitorPlanHook, plan);
TRELLIS_HOOK(FinishTogetherHook, finish_together);

template <class Author>
concept GivesNumber = PlainFormulaOf<Author, double, Unchanging<Author>, MonitoredRun&>;
template <class Author>
concept GivesNumbers = PlainFormulaOf<Author, ValueSpan, Unchanging<Author>, MonitoredRun&>;
template <class Author>
concept PlansMonitor =
    MonitorPlanHook<Author>::is_absent ||
    PlainFormulaOf<Author, void, MonitorPlanHook<Author>, MonitorPlan&, const ModelPlan&>;
template <class Author>
concept FinishesMonitor = AbsentOrTakes<FinishTogetherHook<Author>, std::span<Values>>;
template <class Author>
concept MonitorFormula =
    (GivesNumber<Author> || GivesNumbers<Author>)&&PlansMonitor<Author> && FinishesMonitor<Author>;

template <class Author>
struct MonitorContract : PluginContract<Author, MonitorFormula<Author>> {
  static_assert(GivesNumber<Author> || GivesNumbers<Author>,
                "a monitor needs a public `double operator()(MonitoredRun& run, ...) const` with "
                "one more argument for each entry of the tuple `parameters`");
  static_assert(PlansMonitor<Author>,
                "`plan` must take (MonitorPlan& plan, const ModelPlan& model), and one more "
                "argument for each entry of the tuple `parameters`");
  static_assert(FinishesMonitor<Author>,
                "`finish_together` must take only (std::span<Values> runs)");
};

template <class Author>
struct MonitorOf final : MonitorPlugin {
  MonitorOf() { declare<Author>(); }

  [[nodiscard]] MonitorPlan plan(const ModelPlan& model, const Settings& arguments) const override {
    MonitorPlan plan;
    if constexpr (!MonitorPlanHook<Author>::is_absent) {
      PlainArguments<Author>(arguments).call(MonitorPlanHook<Author>{}, plan, model);
    }
    return plan;
  }

  [[nodiscard]] Function bind(const Settings& arguments) const override {
    return [given = PlainArguments<Author>(arguments)](MonitoredRun& run, Values& values) {
      const auto result = given.call(Author{}, run);
      if constexpr (GivesNumber<Author>) {
        values.assign(1, result);
      } else {
        values.assign(result.begin(), result.end());
      }
    };
  }

  void finish_together(std::span<Values> runs) const override {
    if constexpr (!FinishTogetherHook<Author>::is_absent) {
      Author{}.finish_together(runs);
    }
  }
};

}  // namespace trellis

// NOLINTBEGIN(bugprone-macro-parentheses): the arguments are names of types
#define TRELLIS_MONITOR(Author, name) \
  TRELLIS_PLUGIN(::trellis::MonitorContract<Author>::Export<::trellis::MonitorOf<Author>>, name)
// NOLINTEND(bugprone-macro-parentheses)
