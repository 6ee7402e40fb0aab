#pragma once

#include "../shared/unit_walk.hpp"
#include "rbf_bases.hpp"

namespace trellis::rbf {

/// The hidden layer of a radial basis network. Its `centres` are [input][unit][lane], followed by
/// the widths. A sample's features are the units, and then its inputs if the tail is linear.
template <class T>
class Units {
 public:
  using V = Vec<T>;

  /// It takes up to `block` samples at once.
  Units(const Pack<T>& pack, std::size_t units, std::size_t features, std::size_t block)
      : basis_(pack.settings.text("basis")),
        normalizes_(pack.settings.flag("normalize")),
        width_(pack.width()),
        inputs_(pack.schema->inputs),
        units_(units),
        stride_(features * width_),
        walk_(units, width_),
        spreads_(walk_.size()),
        peaks_(width_),
        sums_(block * width_),
        squares_(block * walk_.size()),
        features_(block * stride_) {}

  /// Those of the last `forward`, [sample][feature][lane].
  [[nodiscard]] const T* features() const { return features_.data(); }

  TRELLIS_KERNEL const T* forward(const T* centres, const T* inputs, std::size_t samples) {
    const UnitWalk<T> walk = walk_;
    const std::size_t width = width_;
    const std::size_t columns = inputs_;
    const std::size_t stride = stride_;
    for (std::size_t sample = 0; sample < samples; ++sample) {
      const T* point = inputs + sample * columns * width;
      T* squares = &squares_[sample * walk.size()];
      walk([&](std::size_t at) {
        V sum = 0;
        for (std::size_t input = 0; input < columns; ++input) {
          const V away =
              V::load(centres + input * walk.size() + at) - walk.shared(point, input, at);
          sum = fma(away, away, sum);
        }
        sum.store(squares + at);
      });
    }
    basis_([&]<class Phi>(Phi) {
      T* spreads = spreads_.data();
      walk([&](std::size_t at) {
        Phi::spread(V::load(centres + columns * walk.size() + at)).store(spreads + at);
      });
      for (std::size_t sample = 0; sample < samples; ++sample) {
        const T* squares = &squares_[sample * walk.size()];
        T* features = &features_[sample * stride];
        if (std::is_same_v<Phi, Gaussian> && normalizes_) {
          find_peaks(squares);
        }
        walk([&, peaks = peaks_.data()](std::size_t at) {
          Phi::value(V::load(squares + at), V::load(spreads + at), walk.shared(peaks, 0, at))
              .store(features + at);
        });
      }
    });
    for (std::size_t sample = 0; sample < samples; ++sample) {
      T* features = &features_[sample * stride];
      if (normalizes_) {
        normalize(features, &sums_[sample * width]);
      }
      std::copy_n(inputs + sample * columns * width, stride - walk.size(), features + walk.size());
    }
    return features_.data();
  }

  /// From the loss's derivatives by the features, which it overwrites, sets those by the centres
  /// and the widths, or adds to them.
  void backward(const T* centres, const T* inputs, T* pulls, std::size_t samples, bool adds,
                T* gradient) {
    basis_([&](auto basis) {
      this->find_pulls(basis, pulls, samples);
      this->sum_pulls(basis, centres, inputs, pulls, samples, adds, gradient);
    });
  }

 private:
  /// The largest exponents: without them, Gaussians far from every centre would give 0 / 0.
  void find_peaks(const T* squares) {
    std::ranges::fill(peaks_, -elementary::infinity);
    for (std::size_t at = 0; at < walk_.size(); ++at) {
      T& peak = peaks_[at & (width_ - 1)];
      peak = std::max(peak, squares[at] * spreads_[at]);
    }
  }

  void normalize(T* features, T* sums) const {
    for_each_group<T>(width_, [&](const LaneGroup<T>& group) {
      const V sum = group.sum(units_, static_cast<const T*>(features));
      group.store(sum, sums);
      group.for_each(
          units_, [share = 1 / sum](V& feature) { feature *= share; }, features);
    });
  }

  /// Turns the loss's derivatives by the features into those by the squared distances.
  template <class Phi>
  TRELLIS_KERNEL void find_pulls(Phi /*basis*/, T* all_pulls, std::size_t samples) {
    const std::size_t width = width_;
    for (std::size_t sample = 0; sample < samples; ++sample) {
      const T* features = &features_[sample * stride_];
      T* pulls = all_pulls + sample * stride_;
      for_each_group<T>(width, [&](const LaneGroup<T>& group) {
        const V sum = normalizes_ ? group.load(&sums_[sample * width]) : V(1);
        const V share = normalizes_ ? 1 / sum : sum;
        const V mean = normalizes_ ? group.dot(units_, pulls, features) : V(0);
        const auto chain = [&](V& pull, const V& feature, const V& s, const V& spread) {
          pull = (pull - mean) * share * Phi::slope(s, spread, feature * sum);
        };
        group.for_each(units_, chain, pulls, features,
                       &std::as_const(squares_)[sample * walk_.size()],
                       std::as_const(spreads_).data());
      });
    }
  }

  template <class Phi>
  TRELLIS_KERNEL void sum_pulls(Phi /*basis*/, const T* centres, const T* inputs, const T* pulls,
                                std::size_t samples, bool adds, T* gradient) const {
    const UnitWalk<T> walk = walk_;
    const std::size_t columns = inputs_;
    const std::size_t stride = stride_;
    // Row `columns` holds the widths.
    for (std::size_t row = 0; row <= columns; ++row, centres += walk.size()) {
      T* sums = gradient + row * walk.size();
      walk([&](std::size_t at) {
        const V own = V::load(centres + at);
        V sum = adds ? V::load(sums + at) : V(0);
        for (std::size_t sample = 0; sample < samples; ++sample) {
          const V factor =
              row < columns ? 2 * (own - walk.shared(inputs, sample * columns + row, at))
                            : Phi::width_ratio(V::load(&squares_[sample * walk.size() + at]), own);
          sum = fma(V::load(pulls + sample * stride + at), factor, sum);
        }
        walk.store(sum, sums, at);
      });
    }
  }

  Basis basis_;
  bool normalizes_;
  std::size_t width_;
  std::size_t inputs_;
  std::size_t units_;
  /// The numbers from one sample's features to the next's.
  std::size_t stride_;
  UnitWalk<T> walk_;
  Buffer<T> spreads_;
  Buffer<T> peaks_;
  Buffer<T> sums_;
  Buffer<T> squares_;
  Buffer<T> features_;
};

}  // namespace trellis::rbf
