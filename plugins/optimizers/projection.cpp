// The projection rule (Personnaz, Guyon and Dreyfus 1985): W = Ξ Ξ⁺, the projector onto the span of
// the patterns. However alike they are, each is then a fixed point. It is Q Qᵀ for an orthonormal
// basis Q of that span.
#include "pivoted_qr.hpp"
#include "storage.hpp"

using namespace trellis;

template <class T>
class Projection final : public Storage<T> {
 public:
  static constexpr auto help =
      "Stores patterns, even correlated ones, as the projector onto their span";
  static inline const Parameters parameters{diagonal_parameter(),
                                            epochs_parameter(Storage<T>::usual_sweeps)};

  explicit Projection(const TrainingPack<T>& pack) : Storage<T>(pack) {}

 private:
  void store(T* weights) override {
    const std::size_t units = this->units_;
    ColumnMatrix patterns(units, this->patterns_.rows);
    for (std::size_t index = 0; index < patterns.columns; ++index) {
      std::copy_n(&this->patterns_.inputs[index * units], units, patterns[index]);
    }
    const double tolerance = rank_tolerance<T>(units, patterns.columns);
    const PivotedQr qr(std::move(patterns), tolerance, *this->pack_.host);
    Buffer<T> basis(qr.rank() * units);
    for (std::size_t index = 0; index < qr.rank(); ++index) {
      this->pack_.host->poll();
      const Buffer<double> direction = qr.column_of_q(index);
      std::ranges::copy(direction, &basis[index * units]);
    }
    this->sum_outer_products(basis.data(), basis.data(), qr.rank(), weights);
  }
};
TRELLIS_SOLVER(Projection, "projection")
