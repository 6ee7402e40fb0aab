#pragma once

#include <string>
#include <vector>

#include "analysis/study.hpp"
#include "report/pictures.hpp"
#include "report/view.hpp"

namespace trellis::analysis {

struct ReportOptions {
  /// Of the results, for the heading and for saved figures.
  std::string name;
  /// Those that selected the query's rows, as the user wrote them.
  Words conditions;
  /// The page's, and then its figures'.
  std::vector<View> views{View()};
  /// To be shown with the page's own.
  Words warnings;
};

struct Report {
  /// It needs no other file and no network, and stays under 5 MB for any grid.
  std::string page;
  /// What the page lacks, as it also says itself.
  std::vector<std::string> warnings;
};

Report make_report(const Results& results, const Query& query, const Illustrator& illustrate,
                   const ReportOptions& options);

}  // namespace trellis::analysis
