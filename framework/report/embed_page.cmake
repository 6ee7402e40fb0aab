# cmake -DCHART_JS=FILE -DOUTPUT=FILE.cpp -P embed_page.cmake joins the report's page into one string.
set(page ${CMAKE_CURRENT_LIST_DIR}/page)
file(READ ${CHART_JS} chart_js)
file(READ ${page}/report.css style)
foreach(name numbers data view elements charts cards references spreads ranking curves sensitivity
             league heat_scale fine_map heat_map pictures tensors networks findings race
             controls main)
  file(READ ${page}/${name}.js script)
  string(APPEND scripts "${script}")
endforeach()
file(READ ${page}/report.html html)
string(CONFIGURE "${html}" html @ONLY)
file(WRITE ${OUTPUT} "#include <string_view>
namespace trellis::analysis {
using namespace std::string_view_literals;
extern const std::string_view page_template = R\"trellis(${html})trellis\"sv;
}
")
