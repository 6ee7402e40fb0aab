#pragma once

#include <vector>

#include <trellis/interface/offers.hpp>
#include <trellis/interface/pack.hpp>

namespace trellis {

/// Reads a pack's inputs where some lane has `Data::shared_inputs`. It fills and scales them on the
/// way, to the same bits that a run's own copy has.
template <class T>
class TRELLIS_SHARED SharedInputReader {
 public:
  explicit SharedInputReader(const Pack<T>& pack);

  /// Whether any lane shares its inputs. If none does, `read` must not be called.
  [[nodiscard]] bool is_needed() const { return !lanes_.empty(); }
  /// Writes [row][input][lane], and may write a vector past its end.
  void read(Split split, Batch rows, T* to);

 private:
  /// Each array has a number an input, and a vector more. `fill` may be empty.
  struct LaneScaling {
    const Data<T>* data = nullptr;
    Buffer<double> fill;
    Buffer<double> offset;
    Buffer<double> scale;
  };

  std::size_t inputs_;
  std::vector<LaneScaling> lanes_;
  /// A row of every lane, before it is interleaved.
  Buffer<T> scaled_;
};

}  // namespace trellis
