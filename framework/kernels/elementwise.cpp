#include <algorithm>

#include <trellis/random.hpp>

#include "kernels/strided.hpp"

namespace trellis {
namespace {

/// Hashes each element's place in the batch with two words that Philox draws for the run and the
/// step, which is several times as fast as drawing every number with Philox.
template <class T>
class UniformDraws {
 public:
  UniformDraws(const Operation& operation, const Binding<T>& binding)
      : lanes_(binding.pack.lanes),
        stream_(operation.stream),
        to_(binding.address(operation.results[0])),
        sample_size_(binding.program.arrays[operation.results[0].array].size),
        count_(binding.elements_of(operation.results[0])) {}

  void operator()(Context<T>& context) {
    if (std::exchange(step_, context.pass->step) != context.pass->step) {
      draw_words();
    }
    const std::size_t width = lanes_.size();
    const std::size_t each = width == 1 ? vector_width<T> : 1;
    const std::size_t count = count_;
    const std::size_t place = context.pass->first * sample_size_;
    T* const to = to_.in(context);
    for (std::size_t first = 0; first < width; first += vector_width<T>) {
      Words places;
      Words key;
      std::memcpy(&places, &starts_[first], sizeof(Words));
      std::memcpy(&key, &keys_[first], sizeof(Words));
      places += static_cast<std::uint32_t>(place) * spacing;
      for (std::size_t element = 0; element < count; element += each) {
        uniform(places, key).store(to + element * width + first);
        places += static_cast<std::uint32_t>(each) * spacing;
      }
    }
  }

 private:
  template <class Word>
  struct WordsOf {
    using Type [[gnu::vector_size(vector_width<T> * sizeof(Word))]] = Word;
  };
  using Words = typename WordsOf<std::uint32_t>::Type;

  /// 2³² over the golden ratio.
  static constexpr std::uint32_t spacing = 0x9e3779b9;

  /// A lone run's vector holds neighbouring places.
  void draw_words() {
    constexpr unsigned stream_bits = 24;
    const std::uint64_t position = static_cast<std::uint64_t>(step_) << stream_bits | stream_;
    for (std::size_t lane = 0; lane < lanes_.size(); ++lane) {
      Random random(lanes_[lane].seed, Stream::dropout, position);
      starts_[lane] = random.bits();
      keys_[lane] = random.bits();
    }
    for (std::size_t index = lanes_.size(); index < vector_width<T>; ++index) {
      starts_[index] = starts_[index - 1] + spacing;
      keys_[index] = keys_[0];
    }
  }

  /// Two rounds of shifting and multiplying, as MurmurHash3 ends. 24 bits are exact in a float.
  static Vec<T> uniform(Words bits, Words key) {
    bits = (bits ^ bits >> 16U) * 0x85ebca6bU ^ key;
    bits = (bits ^ bits >> 13U) * 0xc2b2ae35U;
    const auto top =
        std::bit_cast<typename WordsOf<std::int32_t>::Type>((bits ^ bits >> 16U) >> 8U);
    Vec<T> numbers;
    numbers.registers[0] = from_native<T>(__builtin_convertvector(top, Native<T>));
    return numbers * 0x1p-24;
  }

  std::span<const Lane<T>> lanes_;
  std::size_t stream_;
  Address to_;
  std::size_t sample_size_;
  std::size_t count_;
  /// Whose words these are.
  std::int64_t step_ = -1;
  std::array<std::uint32_t, most_lanes> starts_{};
  std::array<std::uint32_t, most_lanes> keys_{};
};

}  // namespace

template <class T>
std::unique_ptr<Instruction<T>> bind_copy(const LoopNest& nest, std::size_t from, std::size_t to,
                                          Write write, std::size_t width) {
  return instruction<T>([walk = StridedWalk<T, 2>(nest, nest.loops, {from, to}, width),
                         write](Context<T>& context) {
    walk(context,
         [has_factors = write == Write::multiply, adds = context.adds(write)](const auto& place) {
           place.store(1, has_factors ? place.load(0) * place.load(1) : place.load(0), adds);
         });
  });
}

template <class T>
std::unique_ptr<Instruction<T>> bind_elementwise(const Operation& operation,
                                                 const Binding<T>& binding) {
  const Address to = binding.address(operation.results[0]);
  const std::size_t count = binding.elements_of(operation.results[0]);
  const std::size_t numbers = count * binding.width();
  switch (operation.kind) {
    case Operation::Kind::activate:
      return instruction<T>([activation = binding.activations.at(operation.key).get(), to, count,
                             slopes = binding.address(operation.results.back()),
                             has_slopes = operation.results.size() > 1](Context<T>& context) {
        activation->apply(to.in(context),
                          has_slopes && context.for_backward ? slopes.in(context) : nullptr, count);
      });
    case Operation::Kind::times_slopes:
      return instruction<T>(
          [to, numbers, above = binding.address(operation.inputs[0])](Context<T>& context) {
            LaneGroup<T>(1, 0).for_each(
                numbers, [](Vec<T>& slope, const Vec<T>& delta) { slope = delta * slope; },
                to.in(context), static_cast<const T*>(above.in(context)));
          });
    case Operation::Kind::random:
      return instruction<T>(UniformDraws<T>(operation, binding));
    default:
      return instruction<T>(
          [to, numbers](Context<T>& context) { std::fill_n(to.in(context), numbers, 0); });
  }
}

template std::unique_ptr<Instruction<float>> bind_copy(const LoopNest&, std::size_t, std::size_t,
                                                       Write, std::size_t);
template std::unique_ptr<Instruction<double>> bind_copy(const LoopNest&, std::size_t, std::size_t,
                                                        Write, std::size_t);
template std::unique_ptr<Instruction<float>> bind_elementwise(const Operation&,
                                                              const Binding<float>&);
template std::unique_ptr<Instruction<double>> bind_elementwise(const Operation&,
                                                               const Binding<double>&);

}  // namespace trellis
