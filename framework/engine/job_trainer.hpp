#pragma once

#include "engine/packing.hpp"
#include "engine/train.hpp"

namespace trellis {

/// Thrown through a plugin when an epoch is given up. It is no std::exception: nothing has failed.
struct Cancelled {};

/// The engine's services to a job.
class Workplace : public Host {
 public:
  [[nodiscard]] virtual bool is_cancelled() const = 0;
};

/// Trains a job's runs to their end, or until cancelled, and hands on their records.
void train_job(const Plan& plan, const Job& job, const Training& training,
               const Workplace& workplace);

}  // namespace trellis
