// The largest eigenvalue of the training loss's Hessian H (Cohen et al. 2021), by Lanczos's method:
//   β q' = H q - α q - β_before q_before,   α = q · H q
// The αs and βs make a small tridiagonal matrix, whose largest eigenvalue rises to that of H.
#include <trellis/monitor.hpp>

using namespace trellis;

struct Sharpness {
  static constexpr auto help = "The largest eigenvalue of the training loss's Hessian";
  static constexpr double tolerance = 3e-5;
  static constexpr std::size_t most_products = 200;

  void plan(MonitorPlan& plan, const ModelPlan& /*model*/) const { plan.needs_gradient = true; }

  double operator()(MonitoredRun& run) const {
    Values next(run.model().weights);
    run.random().normal(next);
    Values current(next.size());
    Values alphas;
    Values betas;
    double beta = norm(next);
    double largest = -std::numeric_limits<double>::infinity();
    double size = 0;
    while (alphas.size() < most_products) {
      for (double& element : next) {
        element /= beta;
      }
      const Values before = std::exchange(current, std::move(next));
      next = run.hessian_product(current);
      subtract(beta, before, next);
      const double alpha = alphas.emplace_back(dot(current, next));
      subtract(alpha, current, next);
      largest = betas.empty() ? alpha : top_root(alphas, betas, std::max(largest, alpha) + beta);
      beta = norm(next);
      size = std::max({size, std::abs(alpha), beta});
      // H has an eigenvalue within the residual. One near 0 is judged by the size of the others.
      const double residual = beta * last_component(alphas, betas, largest);
      if (!(residual > tolerance * std::max(std::abs(largest), size / 100))) {
        return std::isfinite(beta) ? largest : undefined;
      }
      betas.push_back(beta);
    }
    return largest;
  }

  static void subtract(double factor, ValueSpan vector, Values& from) {
    for (std::size_t index = 0; index < from.size(); ++index) {
      from[index] -= factor * vector[index];
    }
  }

  /// Newton's method on the characteristic polynomial, which falls to the largest root from above.
  static double top_root(ValueSpan alphas, ValueSpan betas, double above) {
    for (double x = above;;) {
      double pivot = x - alphas[0];
      double share = 1 / pivot;  // a pivot's derivative over the pivot
      double sum = share;
      for (std::size_t index = 1; index < alphas.size(); ++index) {
        const double fall = betas[index - 1] * betas[index - 1] / pivot;
        pivot = x - alphas[index] - fall;
        share = (1 + fall * share) / pivot;
        sum += share;
      }
      if (const double lower = x - 1 / sum; lower < x && pivot > 0) {
        x = lower;
      } else {
        return x;
      }
    }
  }

  /// The size of the last element of the unit eigenvector of `root`.
  static double last_component(ValueSpan alphas, ValueSpan betas, double root) {
    double element = 1;
    double from_below = 0;
    double squares = 1;
    for (std::size_t index = betas.size(); index > 0; --index) {
      const double above = ((root - alphas[index]) * element - from_below) / betas[index - 1];
      from_below = betas[index - 1] * std::exchange(element, above);
      squares += element * element;
    }
    return 1 / std::sqrt(squares);
  }
};
TRELLIS_MONITOR(Sharpness, "sharpness")
