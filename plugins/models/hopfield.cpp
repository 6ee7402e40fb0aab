// Hopfield's memory (1982; with a smooth activation, 1984). An optimizer stores patterns in the
// symmetric matrix W; from each probe, V ← g(W V) then runs down the energy -½ VᵀW V.
#include <optional>

#include <fmt/format.h>

#include "../shared/memories.hpp"
#include "hopfield_dynamics.hpp"

using namespace trellis;

template <class T>
class Hopfield final : public Model<T>, public Recall<T> {
 public:
  static constexpr auto help = "A recurrent memory that restores stored patterns from probes";
  static inline const Parameters parameters{
      Choice{"update", {"async", "sync"}, "Update one unit at a time, or all at once"},
      Flag{"shuffle", true, "Shuffle the order of the units in each sweep"}.when("update",
                                                                                 {"async"}),
      PluginName{"activation", Kind::activation, "sign",
                 "`sign` for bipolar units, or a smooth one such as `tanh`"},
      Real{"tolerance", 1e-5, "A probe has converged once no unit changes by more than this",
           below_one}};

  static ModelPlan plan(const Problem& problem) {
    if (problem.schema->task_name != patterns_task_name) {
      throw InputError("model.type",
                       fmt::format("the model hopfield stores patterns of ±1, which the dataset {} "
                                   "does not hold",
                                   problem.settings.text("dataset.type")));
    }
    problem.chosen<ActivationPlugin>("activation").check(problem.settings.under("activation"));
    const std::size_t units = problem.schema->inputs;
    if (units > most_units) {
      throw too_large(*problem.schema);
    }
    const std::size_t numbers = problem.sizes[Split::test] * units;
    return {.weights = units * units,
            .state = Probes::arrays * numbers + 1,
            .scratch = units * units + numbers,
            .offers = {{std::string(associative_memory)}, {std::string(Recall<T>::offer_name)}},
            .metrics = {{"energy"},
                        {"overlap", Better::higher},
                        {"recall_rate", Better::higher},
                        {.name = "cycling", .has_trajectory = false}},
            .ranking = "overlap",
            .pass_cost = units * (numbers / 16.0 + 4 * units)};
  }

  explicit Hopfield(const Pack<T>& pack) : pack_(pack), units_(pack.schema->inputs) {}

  void start(const State<T>& /*state*/) override {}

  void present_probes(const State<T>& state) override {
    std::ranges::copy(test_rows().inputs, probes_in(state).values);
    dynamics(state.weights).begin(probes_in(state));
  }

  Outcome sweep(const State<T>& state, std::int64_t done) override {
    const hopfield::Unrest unrest = dynamics(state.weights).sweep(probes_in(state), done);
    cycling_in(state) = static_cast<T>(unrest.cycling);
    Outcome outcome{.why_converged = "every probe is at a fixed point",
                    .why_stopped = "recall ended in a 2-cycle"};
    if (unrest.moving == 0) {
      (unrest.cycling == 0 ? outcome.converged : outcome.stopped) = 1;
    }
    outcome.diverged = lanes_not_finite(probes_in(state).fields, test_rows().inputs.size(), 1);
    return outcome;
  }

  /// Means over the probes.
  void measure(const State<T>& state, double* metrics) override {
    const LaneGroup<T> run(1, 0);
    const Probes probes = probes_in(state);
    const auto is_wrong = [](const Vec<T>& value, const Vec<T>& wanted) {
      return select(value * wanted > 0, 0, 1);
    };
    std::array<double, 4> sums{0, 0, 0, cycling_in(state)};
    for (std::size_t at = 0; at < probes.count * units_; at += units_) {
      const T* values = probes.values + at;
      const T* pattern = &test_rows().targets[at];
      sums[0] -= 0.5 * run.dot(units_, values, probes.fields + at).numbers()[0];
      sums[1] += run.dot(units_, values, pattern).numbers()[0];
      sums[2] += any(run.sum(units_, is_wrong, values, pattern) > 0) ? 0 : 1;
    }
    for (std::size_t index = 0; index < sums.size(); ++index) {
      metrics[index] = sums[index] / static_cast<double>(probes.count * (index < 2 ? units_ : 1));
    }
  }

  std::vector<Output> outputs(const State<T>& state, std::size_t /*lane*/) override {
    const Probes probes = probes_in(state);
    return {{"recalled", {probes.values, probes.fields}}};
  }

  std::vector<double> predict(const T* weights, std::span<const double> inputs) override {
    Buffer<T> memory(Probes::arrays * inputs.size());
    const Probes probes(memory.data(), inputs.size() / units_, units_);
    std::ranges::copy(inputs, probes.values);
    dynamics(weights).begin(probes);
    const std::int64_t sweeps = pack_.settings.integer("train.epochs");
    for (std::int64_t done = 0; done < sweeps; ++done) {
      if (dynamics(weights).sweep(probes, done).moving == 0) {
        break;
      }
    }
    return {probes.values, probes.fields};
  }

  std::vector<Figure> figures(const T* /*weights*/, std::span<const Output> outputs) override {
    const auto recalled = std::ranges::find(outputs, "recalled", &Output::name);
    if (recalled == outputs.end()) {
      return {};
    }
    const Samples<T>& rows = test_rows();
    const std::size_t shown = std::min<std::size_t>(rows.rows, 8);
    Figure sheet{.title = "Stored pattern, probe and recall", .columns = shown};
    const auto add_line = [&](const char* name, const auto* patterns) {
      for (std::size_t index = 0; index < shown; ++index) {
        const auto* first = patterns + index * rows.rows / shown * units_;
        sheet.rasters.push_back(
            {name, Raster::Palette::ink, line_width(), {first, first + units_}});
      }
    };
    add_line("stored", rows.targets.data());
    add_line("probe", rows.inputs.data());
    add_line("recalled", recalled->values.data());
    return {sheet};
  }

  void* offer(std::string_view name) override { return as_offer<Recall<T>>(this, name); }

 private:
  using Probes = hopfield::Probes<T>;

  static constexpr std::size_t most_units = 10'000;

  static InputError too_large(const Schema& schema) {
    const std::size_t width = schema.picture_width;
    const double weights = static_cast<double>(schema.inputs) * schema.inputs;
    return {
        "model.type",
        fmt::format("hopfield has a weight for every pair of units, so {} would take {:.3g} GB a "
                    "run; the limit is {} units, as in a picture of 100 x 100",
                    width == 0 ? fmt::format("{} units", schema.inputs)
                               : fmt::format("pictures of {} x {}", width, schema.inputs / width),
                    weights * sizeof(double) / 1e9, most_units)};
  }

  [[nodiscard]] const Samples<T>& test_rows() const { return (*pack_.lanes[0].data)[Split::test]; }
  [[nodiscard]] Probes probes_in(const State<T>& state) const {
    return {state.model, test_rows().rows, units_};
  }
  [[nodiscard]] T& cycling_in(const State<T>& state) const {
    return state.model[Probes::arrays * test_rows().inputs.size()];
  }

  hopfield::Dynamics<T>& dynamics(const T* weights) {
    return dynamics_ ? *dynamics_ : dynamics_.emplace(pack_, weights);
  }

  /// A pattern that is no picture is drawn as nearly square as its length allows.
  [[nodiscard]] std::size_t line_width() const {
    std::size_t width = pack_.schema->picture_width;
    if (width == 0) {
      for (width = 1; width * width < units_ || units_ % width != 0;) {
        ++width;
      }
    }
    return width;
  }

  Pack<T> pack_;
  std::size_t units_;
  std::optional<hopfield::Dynamics<T>> dynamics_;
};
TRELLIS_MODEL(Hopfield, "hopfield")
