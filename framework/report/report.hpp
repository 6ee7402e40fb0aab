#pragma once

#include <string>
#include <vector>

#include "analysis/study.hpp"
#include "report/pictures.hpp"

namespace trellis::analysis {

struct Report {
  /// It needs no other file and no network, and stays under 5 MB for any grid.
  std::string page;
  /// What the page lacks, as it also says itself.
  std::vector<std::string> warnings;
};

Report make_report(const Results& results, const Query& query, const Illustrator& illustrate,
                   const std::string& title);

}  // namespace trellis::analysis
