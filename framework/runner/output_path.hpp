#pragma once

#include <filesystem>

#include "runner/options.hpp"
#include "store/results.hpp"

// The one place that says which file a command may write.
//
// It refuses its `inputs` and what its experiment reads, under whatever name; a name whose
// extension promises other content; and, unless the content is results, a results file.
namespace trellis::runner {

enum class Content { results, table, page, picture, onnx_model, json };

/// For the commands that write the runs of `manifest`.
std::filesystem::path output_path(const std::filesystem::path& named, const Paths& inputs,
                                  const Manifest& manifest);
/// For the commands that read `results`.
std::filesystem::path output_path(const std::filesystem::path& named, const Paths& inputs,
                                  const Results& results, Content content);

/// In lower case, with its dot.
std::string extension_of(const std::filesystem::path& path);

/// The file that writing to `path` would create, if that is a link to nothing; else `path`.
std::filesystem::path past_dangling_links(std::filesystem::path path);

}  // namespace trellis::runner
