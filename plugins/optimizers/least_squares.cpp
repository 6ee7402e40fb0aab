// The output weights that minimise ‖A w - y‖² + ridge ‖w‖², in one step and in float64. Of equally
// good ones it takes the shortest, w = A⁺ y, by a complete orthogonal decomposition, or by LU where
// A is square and regular. One step of refinement then recovers the digits that a large condition
// loses.
#include <optional>

#include <trellis/interface/offers.hpp>
#include <trellis/interface/optimizer.hpp>

#include "pivoted_qr.hpp"
#include "square_lu.hpp"

using namespace trellis;

namespace {

class PseudoInverse {
 public:
  PseudoInverse(ColumnMatrix matrix, double tolerance, const Host& host)
      : columns_(matrix.columns), qr_(std::move(matrix), tolerance, host) {
    if (qr_.rank() < columns_) {
      ColumnMatrix turned(columns_, qr_.rank());
      for (std::size_t row = 0; row < qr_.rank(); ++row) {
        for (std::size_t place = row; place < columns_; ++place) {
          turned[row][place] = qr_.r(row, place);
        }
      }
      of_rows_.emplace(std::move(turned), 0, host);
    }
  }

  [[nodiscard]] std::size_t rank() const { return qr_.rank(); }
  /// For the part that is kept.
  [[nodiscard]] double condition() const { return (of_rows_ ? *of_rows_ : qr_).condition(); }

  /// solution += A⁺ targets, which it overwrites.
  void add_solution(Buffer<double>& targets, std::span<double> solution) const {
    qr_.apply_q_transposed(targets.data());
    Buffer<double> step(columns_);
    if (of_rows_) {
      for (std::size_t place = 0; place < of_rows_->rank(); ++place) {
        step[place] = targets[of_rows_->order()[place]];
      }
      of_rows_->solve_r_transposed(step.data());
      of_rows_->apply_q(step.data());
    } else {
      std::copy_n(targets.begin(), columns_, step.begin());
      qr_.solve_r(step.data());
    }
    for (std::size_t place = 0; place < columns_; ++place) {
      solution[qr_.order()[place]] += step[place];
    }
  }

 private:
  std::size_t columns_;
  PivotedQr qr_;
  /// Of Rᵀ, where the columns are not independent.
  std::optional<PivotedQr> of_rows_;
};

/// A ridge is more rows with targets of 0. They make the solution unique, so they take the place of
/// the side conditions.
void add_ridge(LinearSystem& system, std::size_t rows, double ridge) {
  const std::size_t penalised = system.columns - system.free_columns;
  system.design.resize(rows * system.columns);
  system.design.resize((rows + penalised) * system.columns);
  for (std::size_t column = 0; column < penalised; ++column) {
    system.design[(rows + column) * system.columns + column] = std::sqrt(ridge);
  }
}

std::size_t rows_of(const LinearSystem& system) { return system.design.size() / system.columns; }

ColumnMatrix by_columns(const LinearSystem& system) {
  ColumnMatrix matrix(rows_of(system), system.columns);
  constexpr std::size_t height = 16;  // rows whose lines of cache stay while the columns are filled
  for (std::size_t top = 0; top < matrix.rows; top += height) {
    for (std::size_t column = 0; column < matrix.columns; ++column) {
      for (std::size_t row = top; row < std::min(top + height, matrix.rows); ++row) {
        matrix[column][row] = system.design[row * matrix.columns + column];
      }
    }
  }
  return matrix;
}

void subtract_fit(const LinearSystem& system, std::span<const double> solution,
                  Buffer<double>& targets) {
  // Eight rows at a time, whose chains overlap.
  for (std::size_t top = 0; top < targets.size(); top += 8) {
    for (std::size_t column = 0; column < system.columns; ++column) {
      for (std::size_t row = top; row < std::min(top + 8, targets.size()); ++row) {
        targets[row] =
            std::fma(-system.design[row * system.columns + column], solution[column], targets[row]);
      }
    }
  }
}

}  // namespace

template <class T>
class LeastSquares final : public Optimizer<T> {
 public:
  static constexpr auto help =
      "Solves for a linear output layer in one step, by the pseudo-inverse";
  static inline const Parameters parameters{
      Real{"ridge", 0, "L2 penalty on the weights, added to the sum of squared errors",
           non_negative},
      epochs_parameter(1)};

  static OptimizerPlan plan(const Problem& problem, const ModelPlan& model) {
    require<LinearOutput>(problem, model);
    // The output layer is the widest that could be meant.
    std::size_t columns = 0;
    for (const Layer& layer : model.layers) {
      columns =
          layer.outputs == problem.schema->outputs ? std::max(columns, layer.inputs + 1) : columns;
    }
    const std::size_t rows =
        problem.train_rows() + (problem.settings.real("ridge") > 0 ? columns : 0);
    return {.epochs = std::min<std::int64_t>(problem.settings.integer("train.epochs"), 1),
            .scalars = 2,
            .scratch = 3 * rows * columns * sizeof(double) / problem.real_bytes,
            .metrics = {{"rank", Better::higher, false}, {"condition", Better::lower, false}},
            .epoch_cost = 2 * model.pass_cost + rows / 8.0 * columns * std::min(rows, columns),
            .lanes = 1};
  }

  explicit LeastSquares(const TrainingPack<T>& pack) : pack_(pack) {}

  void start(const State<T>& state) override {
    std::fill_n(state.scalars, 2, elementary::not_a_number);
  }

  Outcome epoch(const State<T>& state, std::int64_t /*done*/, LaneMask active) override {
    LinearSystem system = pack_.template get<LinearOutput>().linear_system(state.weights);
    if (const double ridge = pack_.settings.real("ridge"); ridge > 0) {
      add_ridge(system, pack_.train_rows(), ridge);
    }
    const double tolerance = rank_tolerance<T>(rows_of(system), system.columns);
    if (!solve_if_regular(system, tolerance, state)) {
      solve(system, PseudoInverse(by_columns(system), tolerance, *pack_.host), state);
    }
    return {.converged = active, .why_converged = "the least-squares weights are found"};
  }

  void measure(const State<T>& state, std::int64_t /*done*/, double* metrics) override {
    std::copy_n(state.scalars, 2, metrics);
  }

 private:
  /// No pivot of QR is further below the first than the condition says, so QR would find full rank.
  bool solve_if_regular(const LinearSystem& system, double tolerance, const State<T>& state) const {
    if (rows_of(system) != system.columns) {
      return false;
    }
    const double most_condition = 0.5 / tolerance;  // the estimate may fall a little short
    const SquareLu inverse(by_columns(system), most_condition, *pack_.host);
    const bool is_regular = inverse.condition() < most_condition;
    if (is_regular) {
      solve(system, inverse, state);
    }
    return is_regular;
  }

  void solve(const LinearSystem& system, const auto& inverse, const State<T>& state) const {
    const Samples<T>& samples = (*pack_.lanes[0].data)[Split::train];
    const std::size_t outputs = pack_.schema->outputs;
    Buffer<double> residuals(rows_of(system));
    for (std::size_t output = 0; output < outputs; ++output) {
      pack_.host->poll();
      std::vector<double> solution(system.columns);
      for (const bool refines : {false, true}) {
        for (std::size_t row = 0; row < residuals.size(); ++row) {
          residuals[row] = row < samples.rows ? samples.targets[row * outputs + output] : 0;
        }
        if (refines) {
          subtract_fit(system, solution, residuals);
        }
        inverse.add_solution(residuals, solution);
      }
      for (std::size_t column = 0; column < system.columns; ++column) {
        state.weights[system.offset + column * outputs + output] = static_cast<T>(solution[column]);
      }
    }
    state.scalars[0] = inverse.rank();
    state.scalars[1] = inverse.rank() > 0 ? inverse.condition() : elementary::not_a_number;
  }

  TrainingPack<T> pack_;
};
TRELLIS_SOLVER(LeastSquares, "least_squares")
