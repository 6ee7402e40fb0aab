#include "data/window_days.hpp"

#include "data/source.hpp"

namespace trellis {

std::vector<double> read_window_days(const Settings& settings, const Catalog& catalog, Task task,
                                     const std::string& content_hash) {
  const Settings own = settings.under("dataset");
  const Source source(catalog.get<DatasetPlugin>(own.text("type")), own, task);
  const Dataset& data = source.sample();
  if (data.days.empty()) {
    return {};
  }
  if (source.content_hash() != content_hash) {
    throw InputError(
        "the training file has changed, so the days on which the networks trained are unknown; run "
        "the experiment again");
  }
  std::vector<double> days;
  days.reserve(data.windows.size());
  for (const Window& window : data.windows) {
    days.push_back(data.days.at(window.first + window.train));
  }
  return days;
}

}  // namespace trellis
