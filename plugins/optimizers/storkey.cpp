// Storkey's rule (1997). For each pattern ξ in turn, with h_ij = Σ W_ik ξ_k over k other than i, j:
//   W_ij ← W_ij + (ξ_i ξ_j - ξ_i h_ji - h_ij ξ_j) / N
// With h = W ξ, a zero diagonal and ξ = ±1, that is
//   W_ij ← (1 + 2 / N) W_ij + (ξ_i ξ_j - (ξ_i h_j + h_i ξ_j)) / N
#include <trellis/lanes.hpp>

#include "storage.hpp"

using namespace trellis;

template <class T>
class Storkey final : public Storage<T> {
 public:
  using V = Vec<T>;

  static constexpr auto help =
      "Storkey's rule: Hebb's rule minus what the memory already predicts, which raises the "
      "capacity";
  static inline const Parameters parameters{epochs_parameter(Storage<T>::usual_sweeps)};

  explicit Storkey(const TrainingPack<T>& pack) : Storage<T>(pack) {}

 private:
  TRELLIS_KERNEL void store(T* weights) override {
    const LaneGroup<T> run(1, 0);
    const std::size_t units = this->units_;
    const V share = 1.0 / units;
    const V growth = 1 + 2.0 / units;
    Buffer<T> fields(units);
    Buffer<T> next_fields(units);
    const Buffer<T>& patterns = this->patterns_.inputs;
    for (const T* pattern = patterns.begin(); pattern != patterns.end(); pattern += units) {
      this->pack_.host->poll();
      for (std::size_t unit = 0; unit < units; ++unit) {
        T* row = weights + unit * units;
        const auto learn = [&, xi = V(pattern[unit]), hi = V(fields[unit])](V& w, V xj, V hj) {
          w = fma(growth, w, share * (xi * xj - fma(xi, hj, hi * xj)));
        };
        run.for_each(units, learn, row, pattern, std::as_const(fields).data());
        row[unit] = 0;
        if (pattern + units != patterns.end()) {  // while the row is in the cache
          run.store(run.dot(units, row, pattern + units), &next_fields[unit]);
        }
      }
      std::swap(fields, next_fields);
    }
  }
};
TRELLIS_SOLVER(Storkey, "storkey")
