#include "graph/gradient_arrays.hpp"

#include <algorithm>

namespace trellis {
namespace {

template <class Visit>
void for_each_element(const View& view, const Shape& shape, Visit visit) {
  const std::int64_t count = elements(shape);
  Shape index(shape.size());
  for (std::int64_t done = 0, place = view.offset; done < count; ++done) {
    visit(place);
    for (std::size_t axis = shape.size(); axis-- > 0; index[axis] = 0) {
      place += view.strides[axis];
      if (++index[axis] < shape[axis]) {
        break;
      }
      place -= shape[axis] * view.strides[axis];
    }
  }
}

}  // namespace

GradientArrays::GradientArrays(Program& program)
    : program_(program),
      operations_(&program.backward),
      readers_(count_readers(program)),
      gradients_(program.arrays.size()) {}

std::size_t GradientArrays::holder_of(std::size_t array) {
  std::optional<std::size_t>& holder = gradients_[array].holder;
  if (!holder) {
    const Array& of = program_.arrays[array];
    const auto place =
        of.place == Array::Place::weights ? Array::Place::gradient : Array::Place::work;
    program_.arrays.push_back({place, of.scope, of.size, of.row, of.offset});
    holder = program_.arrays.size() - 1;
    gradients_[array].first_writer = operations_->size();
  }
  return *holder;
}

void GradientArrays::set(std::size_t array, std::size_t holder) {
  gradients_[array] = {holder, program_.arrays[array].size};
}

void GradientArrays::clear(std::size_t array) {
  const std::size_t holder = holder_of(array);
  if (gradients_[array].written < program_.arrays[array].size) {
    clears_.emplace_back(gradients_[array].first_writer, holder);
    set(array, holder);
  }
}

View GradientArrays::read(const View& view) {
  clear(view.array);
  return {holder_of(view.array), view.offset, view.strides};
}

bool GradientArrays::has_part_of(const View& view, const Shape& shape) const {
  const Gradient& gradient = gradients_[view.array];
  bool found = gradient.written == program_.arrays[view.array].size;
  if (!found && gradient.written > 0) {
    for_each_element(view, own_shape(view, shape),
                     [&](std::int64_t place) { found = found || gradient.is_written[place]; });
  }
  return found;
}

Result GradientArrays::claim(const View& view, const Shape& shape) {
  Result result{{holder_of(view.array), view.offset, view.strides}};
  if (!has_part_of(view, shape) && !overlaps(view, shape)) {
    Gradient& gradient = gradients_[view.array];
    const Shape own = own_shape(view, shape);
    gradient.written += elements(own);
    if (const std::int64_t size = program_.arrays[view.array].size; gradient.written < size) {
      gradient.is_written.resize(size);
      for_each_element(view, own, [&](std::int64_t place) { gradient.is_written[place] = true; });
    }
    return result;
  }
  clear(view.array);
  result.write = Write::add;
  return result;
}

/// A weight's gradient is one chain over all the samples of a batch, which continues from block to
/// block. So each use of shared weights needs a chain of its own, or the blocks would show.
Result GradientArrays::write(const View& view, const Shape& shape) {
  const Array& array = program_.arrays[view.array];
  if (array.scope != Array::Scope::weights || operations_ == &program_.finish) {
    return claim(view, shape);
  }
  const Shape own = own_shape(view, shape);
  if (readers_[view.array] == 1 && elements(own) == array.size && !overlaps(view, shape)) {
    return {claim(view, shape), Write::add_after_first_block};
  }
  const Tensor chain{own, nullptr, {program_.arrays.size(), 0, dense_strides(own)}};
  program_.arrays.push_back({.scope = Array::Scope::weights, .size = elements(own)});
  merges_.push_back({Operation::Kind::sum, own, {chain.view}, {{view}}, false});
  return {broadcast(chain, shape).view, Write::add_after_first_block};
}

void GradientArrays::insert_clears() {
  std::vector<Operation>& operations = *operations_;
  std::ranges::sort(clears_, std::greater<>());
  for (auto [place, array] : std::exchange(clears_, {})) {
    const auto is_inside_scan = [&](std::size_t at) {
      return at > 0 && at < operations.size() && operations[at].scan != 0 &&
             operations[at].scan == operations[at - 1].scan;
    };
    while (is_inside_scan(place)) {
      --place;
    }
    operations.insert(operations.begin() + place,
                      {.kind = Operation::Kind::clear, .results = {{{array}}}});
  }
}

void GradientArrays::start_finish() {
  insert_clears();
  operations_ = &program_.finish;
  for (Operation& merge : merges_) {
    merge.results[0] = claim(merge.results[0], merge.shape);
    operations_->push_back(std::move(merge));
  }
}

void GradientArrays::end() {
  for (std::size_t array = 0; array < gradients_.size(); ++array) {
    if (program_.arrays[array].place == Array::Place::weights) {
      clear(array);
    }
  }
  insert_clears();
}

}  // namespace trellis
