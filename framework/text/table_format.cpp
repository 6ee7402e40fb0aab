// The keys that say how a table was saved.
#include <trellis/table.hpp>

namespace trellis {

Parameters with_table_parameters(Parameters own) {
  Parameter header = Flag{"header", true, "Whether a line names the columns"}.or_words({"auto"});
  header.fallback = "auto";
  return combine(
      std::move(own),
      {Text{"encoding", "UTF-8", "The table's text encoding, by any name that iconv knows"},
       Choice{"delimiter",
              {"auto", "comma", "semicolon", "tab", "space", "bar"},
              "The character that separates cells"},
       Choice{"decimal", {"auto", "point", "comma"}, "The decimal separator"}, header,
       Integer{"skip", 0, "The number of lines to skip at the top of the file", non_negative},
       Text{"missing_marks", no_default,
            "Texts that mark a missing cell besides an empty one, or `none`; by default NA, NaN, ? "
            "and similar",
            Parameter::Type::names}});
}

TableFormat TableFormat::from(const Settings& settings) {
  TableFormat format{.skip = static_cast<std::size_t>(settings.real_or("skip", 0))};
  if (settings.has("encoding")) {
    format.encoding = settings.text("encoding");
  }
  for (const auto& [word, sign] : {std::pair{"comma", ','},
                                   {"point", '.'},
                                   {"semicolon", ';'},
                                   {"tab", '\t'},
                                   {"space", ' '},
                                   {"bar", '|'}}) {
    if (settings.is("delimiter", word)) {
      format.delimiter = sign;
    }
    if (settings.is("decimal", word)) {
      format.decimal = sign;
    }
  }
  if (settings.has("header") && !settings.is("header", "auto")) {
    format.header = settings.flag("header");
  }
  if (settings.has("missing_marks")) {
    format.missing_marks =
        settings.is("missing_marks", "none") ? Words{} : settings.items("missing_marks");
  }
  return format;
}

DataTable::DataTable(const Settings& settings, std::string_view name, bool keeps_bad_lines)
    : DataTable({settings.text(name), settings.key(name)}, [&] {
        TableFormat format = TableFormat::from(settings);
        format.keeps_bad_lines = keeps_bad_lines;
        return format;
      }()) {}

TableFormat TableFormat::for_new_file(const Settings& settings) {
  TableFormat format = from(settings);
  format.skip = 0;
  format.delimiter.reset();
  return format;
}

}  // namespace trellis
