#include "grid/sequence.hpp"

#include <algorithm>
#include <cmath>
#include <memory>

#include <boost/random/sobol.hpp>
#include <fmt/format.h>

#include <trellis/error.hpp>
#include <trellis/portable_maths.hpp>
#include <trellis/random.hpp>
#include <trellis/text.hpp>

namespace trellis::grid {
namespace {

/// Counts saturate here: far past every limit, and still exact in a double.
constexpr double endless = 1e15;

/// `first + offset` without the digits that cancellation made up: -0.3 + 3 × 0.1 is 0.
double rounded_sum(double first, double offset) {
  const double sum = first + offset;
  int digits = significant_digits;
  for (double reach = std::abs(sum) * 1000; reach < std::abs(first) && digits > 0; reach *= 10) {
    --digits;
  }
  return digits == 0 ? 0 : rounded(sum, digits);
}

/// From a fraction of the way to the number there.
std::function<double(double)> scale_between(double low, double high, bool is_log, bool is_whole) {
  if (!std::isfinite(high - low)) {
    throw InputError("the ends are too far apart");
  }
  if (!is_log) {
    return [=](double part) {
      const double offset = part * (high - low);
      return is_whole ? std::round(low + offset) : rounded_sum(low, offset);
    };
  }
  if (low <= 0 || high <= 0) {
    throw InputError("both ends must be above 0: they are values, such as 1e-3, not exponents");
  }
  return [is_whole, start = portable::log(low), end = portable::log(high)](double part) {
    const double value = rounded(portable::exp(start + part * (end - start)));
    return is_whole ? std::round(value) : value;
  };
}

/// Sobol's sequence with a seeded digital shift. More points only add to the earlier ones.
std::function<double(std::size_t)> sobol_fractions(std::size_t coordinate) {
  using Sobol = boost::random::sobol_engine<std::uint32_t, 32>;
  if (coordinate >= boost::random::default_sobol_table::max_dimension) {
    throw InputError("too many keys are sampled");
  }
  return [coordinate, engine = std::make_shared<Sobol>(coordinate + 1),
          shift = Random(0, Stream::analysis, coordinate).bits()](std::size_t index) {
    std::uint32_t bits = 0;  // Boost leaves out the first point, the origin
    if (index > 0) {
      engine->seed(static_cast<std::uint32_t>(index - 1));
      engine->discard(coordinate);
      bits = (*engine)();
    }
    return ((bits ^ shift) + 0.5) * 0x1p-32;
  };
}

std::string function_name(std::string_view text) {
  const std::size_t open = text.find('(');
  return open == std::string_view::npos ? "" : lower_case(trim_spaces(text.substr(0, open)));
}

std::vector<double> arguments_of(std::string_view call, std::size_t count, std::string_view usage) {
  const std::size_t start = call.find('(') + 1;
  const auto pieces = split_outside(call.substr(start, call.size() - start - 1), ",");
  std::vector<double> numbers;
  for (const std::string_view piece : pieces) {
    if (const auto number = parse_number(trim_spaces(piece))) {
      numbers.push_back(*number);
    }
  }
  if (!call.ends_with(')') || pieces.size() != count || numbers.size() != count) {
    throw InputError(fmt::format("write {}{} with plain numbers", function_name(call), usage));
  }
  return numbers;
}

Sequence spaced(std::string_view call, bool is_log, bool is_whole) {
  const auto numbers = arguments_of(call, 3, "(first, last, count)");
  const double count = numbers[2];
  if (count < 1 || count != std::floor(count)) {
    throw InputError("the count must be a whole number, at least 1");
  }
  return {static_cast<std::size_t>(std::min(count, endless)),
          [scale = scale_between(numbers[0], numbers[1], is_log, is_whole),
           intervals = std::max(count - 1, 1.0)](std::size_t index) {
            return scale(static_cast<double>(index) / intervals);
          }};
}

Sequence drawn(std::string_view call, bool is_log, bool is_whole, Sampling sampling) {
  const auto ends = arguments_of(call, 2, "(low, high)");
  if (sampling.points == 0) {
    throw InputError("a sampled key stands alone, and needs `samples = N` in [experiment]");
  }
  if (ends[0] >= ends[1]) {
    throw InputError("the low end must be below the high end");
  }
  return {sampling.points, [scale = scale_between(ends[0], ends[1], is_log, is_whole),
                            fraction = sobol_fractions(sampling.coordinate)](std::size_t index) {
            return scale(fraction(index));
          }};
}

std::optional<Sequence> stepped(std::string_view written, bool is_whole) {
  const std::size_t dots = written.find("..");
  const auto first = parse_number(trim_spaces(written.substr(0, dots)));
  if (dots == std::string_view::npos || !first) {
    return std::nullopt;
  }
  const std::string rest = lower_case(written.substr(dots + 2));
  const std::size_t word = rest.find("step");
  const bool has_step = word != std::string::npos;
  const auto last = parse_number(trim_spaces(rest.substr(0, word)));
  const auto step = has_step ? parse_number(trim_spaces(rest.substr(word + 4))) : 1.0;
  if (!last || !step || rest.starts_with('.')) {  // `0...5` may end at 5 or at .5
    throw InputError("write a range as `1..8` or `0..1 step 0.05`, with plain numbers");
  }
  if (!has_step && (*first != std::floor(*first) || *last != std::floor(*last))) {
    throw InputError("a range between fractions needs a step, as in `0..0.5 step 0.1`");
  }
  const double steps = (*last - *first) / *step;
  if (*step == 0 || steps < 0) {
    throw InputError(fmt::format("steps of {} never lead from {} to {}", number_text(*step),
                                 number_text(*first), number_text(*last)));
  }
  // The end counts as reached if only the rounding of the three numbers says otherwise.
  const double slack = 1e-15 * (std::abs(*first) + std::abs(*last)) / std::abs(*step);
  const double count = std::floor(steps + std::min(slack, 0.25)) + 1;
  return Sequence{static_cast<std::size_t>(std::min(count, endless)),
                  [is_whole, start = *first, stride = *step](std::size_t index) {
                    const double offset = static_cast<double>(index) * stride;
                    return is_whole ? std::round(start + offset) : rounded_sum(start, offset);
                  }};
}

}  // namespace

bool is_sampled(std::string_view text) {
  const std::string name = function_name(text);
  return name == "uniform" || name == "loguniform";
}

std::optional<Sequence> parse_sequence(std::string_view text, bool is_whole, Sampling sampling) {
  const std::string name = function_name(text);
  if (name == "linspace" || name == "logspace") {
    return spaced(text, name.starts_with("log"), is_whole);
  }
  if (is_sampled(text)) {
    return drawn(text, name.starts_with("log"), is_whole, sampling);
  }
  return stepped(text, is_whole);
}

}  // namespace trellis::grid
