#pragma once

#include <algorithm>
#include <vector>

#include <trellis/batches.hpp>

namespace trellis {

/// Serves the fresh samples of a pack's lanes in blocks. A block is valid until the next is asked
/// for.
template <class T>
class StreamLoader {
 public:
  /// Nothing is drawn or allocated before the first block.
  explicit StreamLoader(const Pack<T>& pack)
      : lanes_(pack.lanes), inputs_(pack.schema->inputs), targets_(pack.schema->outputs) {}

  Block<T> block(std::uint64_t first, std::size_t count) {
    if (first < first_ || first + count > first_ + count_) {
      draw(first, round_up(least_samples, count));
    }
    const std::size_t skipped = (first - first_) * lanes_.size();
    return {packed_.inputs.data() + skipped * inputs_, packed_.targets.data() + skipped * targets_};
  }

 private:
  /// Small batches are drawn several at a time.
  static constexpr std::size_t least_samples = 24;

  struct Source {
    const Data<T>* data;
    SampleStream<T> stream;
    Samples<T> drawn;
  };

  /// Lanes with the same data, such as one seed's at several rates, share their samples.
  void find_sources() {
    for (const Lane<T>& lane : lanes_) {
      const auto known = std::ranges::find(sources_, lane.data.get(), &Source::data);
      source_of_lane_.push_back(known - sources_.begin());
      if (known == sources_.end()) {
        sources_.push_back({lane.data.get(), lane.data->stream});
      }
    }
  }

  [[gnu::noinline]] void draw(std::uint64_t first, std::size_t count) {
    if (sources_.empty()) {
      find_sources();
    }
    const std::size_t width = lanes_.size();
    for (Source& source : sources_) {
      Samples<T>& into = width == 1 ? packed_ : source.drawn;
      source.stream(first, count, into.inputs.reserve(count * inputs_),
                    into.targets.reserve(count * targets_));
    }
    if (width > 1) {
      interleave(&Samples<T>::inputs, count * inputs_);
      interleave(&Samples<T>::targets, count * targets_);
    }
    first_ = first;
    count_ = count;
  }

  void interleave(Buffer<T> Samples<T>::*part, std::size_t numbers) {
    const std::size_t width = lanes_.size();
    const auto of_lane = [&](std::size_t lane) -> const T* {
      return (sources_[source_of_lane_[lane]].drawn.*part).data();
    };
    transpose(width, numbers, of_lane, (packed_.*part).reserve(numbers * width), width);
  }

  std::span<const Lane<T>> lanes_;
  std::size_t inputs_;
  std::size_t targets_;
  std::vector<Source> sources_;
  std::vector<std::size_t> source_of_lane_;
  /// The `count_` samples from `first_` on, as [sample][column][lane].
  Samples<T> packed_;
  std::uint64_t first_ = 0;
  std::size_t count_ = 0;
};

}  // namespace trellis
