#include "runner/output_path.hpp"

#include <glob.h>

#include <algorithm>
#include <fstream>
#include <functional>
#include <set>

#include <boost/algorithm/string/case_conv.hpp>
#include <boost/algorithm/string/replace.hpp>
#include <fmt/format.h>

#include <trellis/text_file.hpp>

#include "grid/ini.hpp"
#include "store/part_file.hpp"

namespace trellis::runner {
namespace {

namespace fs = std::filesystem;
using FileSet = std::set<fs::path>;

struct ContentNames {
  std::string_view description;
  /// The usual one first.
  std::string extensions;
};

const std::array<ContentNames, 6> content_names{
    {{"a Trellis results file", ".h5 .hdf5 .hdf .he5 .nc .nc4"},
     {"a table", ".csv .json .txt .md .tex"},
     {"an HTML page", ".html .htm"},
     {"a picture", ".png .bmp"},
     {"an ONNX model", ".onnx"},
     {"JSON", ".json"}}};
/// Formats that no command writes. An extension that says nothing, such as `.out`, is accepted.
constexpr std::string_view foreign_extensions =
    ".pdf .ps .eps .svg .jpg .jpeg .gif .tif .tiff .webp .xls .xlsx .xlsm .ods .doc .docx .odt "
    ".rtf .ppt .pptx .tsv .jsonl .ndjson .xml .yaml .yml .toml .ini .arff .parquet .feather .arrow "
    ".npy .npz .pkl .pickle .pt .pth .safetensors .mat .rds .db .sqlite .ipynb .py .cpp .so "
    ".gz .bz2 .xz .zst .zip .tar .tgz .7z";

void refuse_wrong_extension(const fs::path& output, Content content) {
  const auto is_among = [extension = extension_of(output)](std::string_view list) {
    return std::ranges::count(split_items(list), extension) > 0;
  };
  const auto& [description, own] = content_names[static_cast<std::size_t>(content)];
  if (is_among(own)) {
    return;
  }
  if (is_among(content_names[0].extensions)) {
    throw InputError(
        fmt::format("{} names a results file, which this command only reads", output.string()));
  }
  if (is_among(foreign_extensions) ||
      std::ranges::any_of(content_names, is_among, &ContentNames::extensions)) {
    throw InputError(content == Content::results
                         ? fmt::format("{}: a {} file is not {}; end the name in .h5",
                                       output.string(), output.extension().string(), description)
                         : fmt::format("{}: this command writes {}, not {}; end the name in {}",
                                       output.string(), description, output.extension().string(),
                                       boost::replace_all_copy(own, " ", " or ")));
  }
}

/// By its signature and not by opening it, so that damaged and newer results are spared too.
bool is_hdf5_file(const fs::path& path) {
  constexpr std::string_view signature = "\x89HDF\r\n\x1a\n";
  std::string start(signature.size(), '\0');
  return is_regular_file(path) &&
         std::ifstream(path, std::ios::binary).read(start.data(), std::ssize(start)) &&
         start == signature;
}

void refuse_results(const fs::path& output) {
  if (exists(output) && !is_regular_file(output)) {
    return;  // a device or a pipe
  }
  const fs::path parts = store::parts_folder(output);
  const fs::path target = fs::path(parts).replace_extension();
  if (is_hdf5_file(output) || extension_of(target) == ".h5" || exists(parts) ||
      target.parent_path().extension() == ".parts") {
    throw InputError(fmt::format(
        "{} holds results or other HDF5 data, and would be overwritten; choose another with -o",
        output.string()));
  }
}

void refuse_own_inputs(const fs::path& output, const Paths& inputs) {
  for (const fs::path& input : inputs) {
    if (std::error_code missing; equivalent(output, input, missing)) {
      throw InputError(
          fmt::format("{} is the input {}, and would be overwritten; choose another with -o",
                      output.string(), input.string()));
    }
  }
}

/// A list of pictures may hold patterns.
void add_matches(const fs::path& pattern, FileSet& files) {
  files.insert(pattern);
  glob_t matches{};
  if (::glob(pattern.c_str(), 0, nullptr, &matches) == 0) {
    files.insert(matches.gl_pathv, matches.gl_pathv + matches.gl_pathc);
  }
  ::globfree(&matches);
}

/// Paths are stored absolute, which tells them from other values even without their plugin.
void add_named_files(const KeyColumn& column, FileSet& files) {
  for (const std::string& value : column.values) {
    if (value.starts_with('/')) {
      files.insert(value);
    }
    if (value.starts_with('/') || value.starts_with("\"/")) {
      for (const std::string& item : split_items(value)) {
        if (item.starts_with('/')) {
          add_matches(item, files);
        }
      }
    }
  }
}

/// Partial results lack the parameters of some runs, so any word of a value may name a file.
void add_mentioned_files(const Experiment& experiment, FileSet& files) {
  const auto add = [&](std::string value, const fs::path& folder) {
    files.insert(folder / trim_spaces(value));
    std::ranges::replace(value, ',', ' ');
    for (const std::string& item : split_items(value)) {
      add_matches(folder / item, files);
    }
  };
  for (const auto& section : grid::parse_ini(experiment.text, experiment.file)) {
    for (const auto& key : section.keys) {
      add(key.value, experiment.file.parent_path());
    }
  }
  for (const std::string& setting : experiment.overrides) {
    add(setting.substr(setting.find('=') + 1), experiment.working_directory);
  }
}

/// Whether `output` is `file` in a project that has been moved or copied since it ran.
bool is_relocated(const fs::path& output, const fs::path& file) {
  if (output.filename() != file.filename()) {
    return false;
  }
  std::ifstream before(file, std::ios::binary);
  std::ifstream now(output, std::ios::binary);
  return !before ||
         (is_regular_file(file) && file_size(file) == file_size(output) &&
          std::equal(std::istreambuf_iterator(before), {}, std::istreambuf_iterator(now)));
}

void refuse_experiment_files(const fs::path& output, const FileSet& files, Content content) {
  for (const fs::path& file : files) {
    // The store itself refuses to put results in the place of anything else.
    if (std::error_code missing;
        equivalent(output, file, missing) ||
        (content != Content::results && is_relocated(canonical(output), file))) {
      throw InputError(fmt::format(
          "{} would overwrite {}, which the experiment reads; choose another file with -o",
          output.string(), file.filename().string()));
    }
  }
}

fs::path checked_output(const fs::path& named, const Paths& inputs, Content content,
                        const std::function<FileSet()>& experiment_files) try {
  fs::path output = past_dangling_links(named);
  if (!output.has_filename() || is_directory(output)) {
    throw InputError(fmt::format("-o needs the name of a file, not '{}'", named.string()));
  }
  // The store creates missing folders, after which `new/../data.h5` is `data.h5`.
  if (const fs::path meant = exists(output) ? output : weakly_canonical(output);
      is_regular_file(meant)) {
    refuse_own_inputs(meant, inputs);
    refuse_experiment_files(meant, experiment_files(), content);
  }
  refuse_wrong_extension(named, content);
  if (content != Content::results) {
    refuse_results(output);
  }
  return output;
} catch (const fs::filesystem_error& error) {
  throw InputError(
      fmt::format("cannot write {}: {}", error.path1().string(), error.code().message()));
}

}  // namespace

fs::path output_path(const fs::path& named, const Paths& inputs, const Manifest& manifest) {
  return checked_output(named, inputs, Content::results, [&] {
    FileSet files{experiment_of(manifest.attributes).file};
    for (const KeyColumn& column : manifest.columns) {
      add_named_files(column, files);
    }
    return files;
  });
}

fs::path output_path(const fs::path& named, const Paths& inputs, const Results& results,
                     Content content) {
  return checked_output(named, inputs, content, [&] {
    const Experiment experiment = experiment_of(results.attributes());
    FileSet files{experiment.file};
    for (const std::string& key : results.parameter_keys()) {
      if (key != "seed") {
        add_named_files(results.parameter(key), files);
      }
    }
    if (results.rows() < results.planned_runs() || results.attributes().contains("replay_run")) {
      add_mentioned_files(experiment, files);
    }
    return files;
  });
}

std::string extension_of(const fs::path& path) {
  return boost::to_lower_copy(path.extension().string());
}

fs::path past_dangling_links(fs::path path) {
  // A loop of links has no status at all, so this ends.
  for (std::error_code error;
       status(path, error).type() == fs::file_type::not_found && is_symlink(path, error);) {
    path = path.parent_path() / read_symlink(path);
  }
  return path;
}

}  // namespace trellis::runner
