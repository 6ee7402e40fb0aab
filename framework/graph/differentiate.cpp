// The derivative of every tensor operation. No layer has one of its own.
#include <algorithm>
#include <ranges>
#include <set>
#include <span>

#include <trellis/interface/funnel.hpp>

#include "graph/gradient_arrays.hpp"
#include "graph/slope_facts.hpp"

namespace trellis {
namespace {

class Differentiator {
 public:
  Differentiator(Program& program, bool maps_sum_rows)
      : program_(program), maps_sum_rows_(maps_sum_rows), gradients_(program) {}

  void run() {
    const std::int64_t outputs = program_.arrays[program_.output].size;
    gradients_.set(program_.output, add({.place = Array::Place::output_gradient, .size = outputs}));
    sweep(false);
    gradients_.start_finish();
    sweep(true);
    gradients_.end();
  }

 private:
  using Step = Operation::Kind;

  /// Goes back through the operations whose results depend on the weights alone, or the others.
  void sweep(bool of_weights) {
    std::vector<Operation>& forward = program_.forward;
    for (std::size_t index = forward.size(); index-- > 0;) {
      Operation& operation = forward[index];
      const std::size_t result = operation.results[0].array;
      if ((program_.arrays[result].scope == Array::Scope::weights) != of_weights) {
        continue;
      }
      if (operation.scan != 0 &&
          (index + 1 == forward.size() || forward[index + 1].scan != operation.scan)) {
        clear_states(operation.scan);
      }
      if (gradients_.has(result) && index >= 2 && forward[index - 2].starts_funnel) {
        through_funnel(std::span(forward).subspan(index -= 2, 3));
      } else if (gradients_.has(result)) {
        through(operation, gradients_.read(operation.results[0]));
      }
      if (index == 0 || forward[index - 1].scan != operation.scan) {
        for (auto& [after, into] : std::exchange(after_scan_, {})) {
          share(std::move(after), into);
        }
      }
    }
  }

  /// A state's gradient gathers shares from its own step and from the next.
  void clear_states(std::size_t scan) {
    for (const Operation& operation : program_.forward) {
      if (const std::size_t result = operation.results[0].array;
          operation.scan == scan && program_.arrays[result].keeps_zeros) {
        gradients_.clear(result);
      }
    }
  }

  void through(Operation& operation, const View& above) {
    const std::vector<View>& inputs = operation.inputs;
    switch (operation.kind) {
      case Step::product:
        if (inputs.size() == 3) {
          Operation sum = like(operation, Step::sum, {above});
          sum.shape = own_shape(above, sum.shape);  // a bias counts once, whatever the depth
          share(std::move(sum), inputs[2]);
        }
        share(like(operation, Step::product, {inputs[0], above}), inputs[1]);
        return share(like(operation, Step::product, {above, inputs[1]}), inputs[0]);
      case Step::sum:
        return share(like(operation, Step::sum, {above}), inputs[0]);
      case Step::maximum:
        return share(
            like(operation, Step::maximum_gradient, {above, keep_beside_result(operation)}),
            inputs[0]);
      case Step::gather:
        return share(like(operation, Step::scatter, {above, inputs[1]}), inputs[0]);
      case Step::map:
        return through_map(operation, above);
      case Step::activate:
        return through_activation(operation, above);
      default:
        return;
    }
  }

  /// An argument that may overlap another gets a gradient at every place, and then their sum, since
  /// the order of their additions would depend on the vectors. So do some that are broadcast.
  void through_map(const Operation& map, const View& above) {
    std::vector<bool> is_wanted(map.inputs.size());
    std::transform(map.inputs.begin(), map.inputs.end(), is_wanted.begin(),
                   [&](const View& input) { return wants_gradient(input); });
    const SlopeFacts slopes = slope_facts(*map.formula, is_wanted);
    if (slopes.are_ones && hand_down(map, above)) {
      return;
    }
    Operation gradient = like(map, Step::map_gradient, map.inputs);
    gradient.inputs.push_back(without_repeats(above, map));
    // The gradient above stands in for an argument that is not read, which then need not be kept.
    for (std::size_t index = 0; index < map.inputs.size(); ++index) {
      gradient.inputs[index] = slopes.reads[index] ? map.inputs[index] : gradient.inputs.back();
    }
    gradient.formula = map.formula;
    std::vector<std::size_t> direct;
    std::vector<std::pair<View, View>> spread;
    for (const View& input : map.inputs) {
      if (!wants_gradient(input)) {
        gradient.results.push_back({{no_array}});
      } else if (is_broadcast(input, map) ? !sums_as_it_goes(map, input)
                                          : std::ranges::count(direct, input.array) > 0 &&
                                                gradients_.has_part_of(input, map.shape)) {
        const Array& result = program_.arrays[map.results[0].array];
        const View each{add({.scope = result.scope,
                             .size = elements(map.shape),
                             .row = result.row == 0 ? 0 : map.shape.back()}),
                        0, dense_strides(map.shape)};
        gradient.results.push_back({each});
        spread.emplace_back(each, input);
      } else {
        gradient.results.push_back(gradients_.write(input, map.shape));
        direct.push_back(input.array);
      }
    }
    gradients_.operations().push_back(std::move(gradient));
    for (const auto& [each, input] : spread) {
      share(like(map, Step::sum, {each}), input);
    }
  }

  /// The terms of x + y have the gradient of their sum. They can share its array if nothing will be
  /// added to it. Returns whether they do.
  bool hand_down(const Operation& map, const View& above) {
    const Array& sum = program_.arrays[above.array];
    const auto can_share = [&](const View& input) {
      const Array& term = program_.arrays[input.array];
      return gradients_.has_one_reader(input.array) && is_plain_work(term) &&
             term.size == sum.size && term.row == sum.row && is_whole(input, map.shape, term.size);
    };
    auto terms = map.inputs | std::views::filter([&](const View& x) { return wants_gradient(x); });
    if (!is_plain_work(program_.arrays[map.results[0].array]) || !is_plain_work(sum) ||
        !std::ranges::all_of(terms, can_share)) {
      return false;
    }
    for (const View& term : terms) {
      gradients_.set(term.array, above.array);
      handed_down_.insert(above.array);
    }
    return true;
  }

  /// Whether a map, which takes two rows at a time, meets the terms of this argument's gradient in
  /// their order.
  [[nodiscard]] bool sums_as_it_goes(const Operation& map, const View& input) const {
    const Array& array = program_.arrays[input.array];
    Shape strides{array.scope == Array::Scope::sample ? 1 : 0};
    for (std::size_t axis = 0; axis < map.shape.size(); ++axis) {
      strides.insert(strides.end(), map.shape[axis] > 1 ? 1 : 0, input.strides[axis]);
    }
    return map.scan == 0 && strides.size() > 1 &&
           (strides.back() != 0 || (maps_sum_rows_ && strides.end()[-2] != 0)) &&
           elements(own_shape(input, map.shape)) == array.size &&
           std::ranges::count(map.inputs, input.array, &View::array) == 1;
  }

  /// The result of the last operation that has just made all of `gradient`, if there is one.
  Result* latest_result(const View& gradient) {
    std::vector<Operation>& done = gradients_.operations();
    if (done.empty() || done.back().scan != 0 || handed_down_.contains(gradient.array)) {
      return nullptr;
    }
    Operation& last = done.back();
    const auto result = std::ranges::find(last.results, gradient.array, &View::array);
    const bool is_all =
        std::ranges::count(last.results, gradient.array, &View::array) == 1 &&
        !last.shape.empty() && result->write != Write::multiply &&
        is_whole(*result, own_shape(*result, last.shape), program_.arrays[gradient.array].size);
    return is_all ? &*result : nullptr;
  }

  /// The gradient of a mean or a sum repeats its numbers. A map can read them without that.
  View without_repeats(const View& above, const Operation& map) {
    Result* const result = latest_result(above);
    if (result == nullptr || result->write != Write::replace || map.scan != 0 ||
        result->strides != above.strides || !map.over_samples) {
      return above;
    }
    Operation& last = gradients_.operations().back();
    const auto repeats = [](const View& input) { return input.strides.back() == 0; };
    if ((last.kind != Step::product && last.kind != Step::sum) || last.shape != map.shape ||
        !std::ranges::all_of(last.inputs, repeats) ||
        !is_whole(above, map.shape, program_.arrays[above.array].size)) {
      return above;
    }
    last.shape.back() = 1;
    *result = {{add({.size = elements(last.shape)}), 0, dense_strides(last.shape)}};
    View repeated = *result;
    repeated.strides.back() = 0;
    return repeated;
  }

  /// The input's gradient takes the place of the slopes. An operation that has just made all of the
  /// gradient above multiplies them itself.
  void through_activation(Operation& activation, const View& above) {
    if (!wants_gradient(activation.inputs[0])) {
      return;
    }
    const View slopes = keep_beside_result(activation);
    gradients_.set(activation.inputs[0].array, slopes.array);
    std::vector<Operation>& done = gradients_.operations();
    Result* const result = activation.over_samples ? latest_result(above) : nullptr;
    if (result == nullptr || !can_multiply(done.back(), *result)) {
      done.push_back(like(activation, Step::times_slopes, {above}));
      done.back().results = {{slopes}};
      return;
    }
    if (std::exchange(result->write, Write::multiply) == Write::add) {
      done.back().inputs.push_back(*result);
    }
    result->array = slopes.array;
  }

  static bool can_multiply(const Operation& operation, const Result& result) {
    const bool is_mapped = operation.kind == Step::map_gradient &&
                           own_shape(result, operation.shape) == operation.shape;
    return operation.kind == Step::product ||
           ((operation.kind == Step::sum || is_mapped) && result.write == Write::replace);
  }

  void through_funnel(std::span<Operation> parts) {
    const Operation& hidden = parts[0];
    const Operation& output = parts[2];
    const View slopes = keep_beside_result(parts[1]);
    const View above = gradients_.read(output.results[0]);
    Operation funnel = like(hidden, Step::funnel_gradient,
                            {hidden.inputs[0], output.inputs[1], output.inputs[0], above, slopes});
    funnel.key = parts[1].key;
    funnel.results = {gradients_.write(output.inputs[1], output.shape),
                      gradients_.write(output.inputs[2], output.shape),
                      gradients_.write(hidden.inputs[2], hidden.shape)};
    const bool is_first_layer =
        program_.arrays[hidden.inputs[0].array].place == Array::Place::inputs;
    if (is_first_layer && hidden.shape[1] <= std::int64_t{most_funnel_inputs}) {
      funnel.results.push_back(gradients_.write(hidden.inputs[1], hidden.shape));
      return gradients_.operations().push_back(std::move(funnel));
    }
    gradients_.operations().push_back(std::move(funnel));
    Operation rest = hidden;
    rest.inputs.pop_back();
    through(rest, {slopes.array, 0, hidden.results[0].strides});
  }

  /// Notes an operation that gives a share of a view's gradient. What all the steps of a scan use
  /// gets its share in one operation after it.
  void share(Operation operation, const View& into) {
    if (!wants_gradient(into)) {
      return;
    }
    if (operation.scan != 0 && into.strides[0] == 0) {
      operation.scan = 0;
      after_scan_.emplace_back(std::move(operation), into);
      return;
    }
    operation.results = {gradients_.write(into, operation.shape)};
    gradients_.operations().push_back(std::move(operation));
  }

  static Operation like(const Operation& forward, Step kind, std::vector<View> inputs) {
    return {kind, forward.shape, std::move(inputs), {}, forward.over_samples, forward.scan};
  }

  /// Has the forward pass keep a second result, laid out like the first.
  View keep_beside_result(Operation& operation) {
    Result kept = operation.results[0];
    const Array& result = program_.arrays[kept.array];
    kept.array = add({.scope = result.scope, .size = result.size, .row = result.row});
    return operation.results.emplace_back(kept);
  }

  std::size_t add(Array array) {
    program_.arrays.push_back(std::move(array));
    return program_.arrays.size() - 1;
  }

  [[nodiscard]] bool wants_gradient(const View& view) const {
    return program_.arrays[view.array].needs_gradient && !view.is_detached;
  }

  [[nodiscard]] bool is_broadcast(const View& view, const Operation& operation) const {
    bool found =
        operation.over_samples && program_.arrays[view.array].scope != Array::Scope::sample;
    for (std::size_t axis = 0; axis < operation.shape.size(); ++axis) {
      found = found || (view.strides[axis] == 0 &&
                        (operation.shape[axis] > 1 || (axis == 0 && operation.scan != 0)));
    }
    return found;
  }

  Program& program_;
  bool maps_sum_rows_;
  GradientArrays gradients_;
  /// Arrays that hold the gradients of several others, so that no reader may take them for itself.
  std::set<std::size_t> handed_down_;
  std::vector<std::pair<Operation, View>> after_scan_;
};

}  // namespace

void differentiate(Program& program, bool maps_sum_rows) {
  Differentiator(program, maps_sum_rows).run();
}

}  // namespace trellis
