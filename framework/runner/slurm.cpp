#include "runner/slurm.hpp"

#include <fcntl.h>
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <cstdlib>
#include <cstring>
#include <regex>
#include <system_error>

#include <fmt/format.h>

#include <trellis/error.hpp>

namespace trellis::runner {
namespace {

/// What the program prints, if it ends with status 0. Its complaints go to our standard error.
std::string output_of(std::vector<std::string> words) {
  std::vector<char*> arguments;
  arguments.reserve(words.size() + 1);
  for (std::string& word : words) {
    arguments.push_back(word.data());
  }
  arguments.push_back(nullptr);
  std::array<int, 2> ends{};
  if (::pipe2(ends.data(), O_CLOEXEC) != 0) {
    throw std::system_error(errno, std::generic_category(), "cannot make a pipe");
  }
  posix_spawn_file_actions_t actions;
  posix_spawn_file_actions_init(&actions);
  posix_spawn_file_actions_adddup2(&actions, ends[1], STDOUT_FILENO);
  pid_t child = 0;
  const int error =
      posix_spawnp(&child, arguments[0], &actions, nullptr, arguments.data(), environ);
  posix_spawn_file_actions_destroy(&actions);
  ::close(ends[1]);

  std::string output;
  std::array<char, 256> chunk{};
  for (ssize_t size = 0; (size = ::read(ends[0], chunk.data(), chunk.size())) > 0;) {
    output.append(chunk.data(), size);
  }
  ::close(ends[0]);
  if (error != 0) {
    throw InputError(fmt::format("cannot run {}: {}; is Slurm on this machine's PATH?", words[0],
                                 std::strerror(error)));
  }
  if (int status = 0; ::waitpid(child, &status, 0) != child || status != 0) {
    throw std::runtime_error(words[0] + " failed");
  }
  return output;
}

/// The value of `options[at]`, if `spelling` matches its start. `at` moves on to a value that is a
/// word of its own.
std::optional<std::string> value_of(const char* spelling, std::span<const std::string> options,
                                    std::size_t& at) {
  std::smatch match;
  if (!std::regex_search(options[at], match, std::regex(spelling))) {
    return std::nullopt;
  }
  return match.suffix().length() == 0 && at + 1 < options.size() ? options[++at] : match.suffix();
}

}  // namespace

Slurm::Slurm(std::span<const std::string> options, std::size_t tasks) {
  if (std::getenv("SBATCH_ARRAY_INX") != nullptr) {
    throw InputError("SBATCH_ARRAY_INX would make an array of the merge job; unset it");
  }
  for (std::size_t at = 0; at < options.size(); ++at) {
    // sbatch accepts the start of a long option, and a short one after flags.
    if (const auto array = value_of("^(--ar(r|ra|ray)?(=|$)|-[HOQsvW]*a)", options, at)) {
      const std::regex all(fmt::format("(?:0-{})?(?:%([1-9][0-9]{{0,8}}))?", tasks - 1));
      std::smatch match;
      if (!std::regex_match(*array, match, all)) {
        throw InputError(fmt::format(
            "--array={}: submit chooses the array's tasks itself. Give their number with --jobs, "
            "and limit how many run at a time with --at-once",
            *array));
      }
      tasks_at_once_ = match[1].matched ? std::optional(std::stoul(match[1])) : std::nullopt;
      const std::string_view word = options[at - (options[at] == *array ? 1 : 0)];
      if (word[1] != '-' && word[1] != 'a') {
        options_.emplace_back(word.substr(0, word.find('a')));
      }
    } else if (const auto clusters = value_of("^(--clusters?(=|$)|-M)", options, at)) {
      clusters_ = options_.emplace_back("--clusters=" + *clusters);
    } else {
      options_.push_back(options[at]);
    }
  }
}

/// No answer is no reason to give up: `sbatch` has the last word, and says what is wrong.
std::string Slurm::ask(Words command) const {
  if (!clusters_.empty()) {
    command.insert(command.begin() + 1, clusters_);
  }
  try {
    return output_of(std::move(command));
  } catch (const std::exception&) {
    return "";
  }
}

std::size_t Slurm::largest_array() const {
  const std::string configuration = ask({"scontrol", "show", "config"});
  const auto setting = [&](const std::string& name, std::size_t otherwise) {
    std::smatch match;
    const bool is_set = std::regex_search(configuration, match, std::regex(name + " *= *(\\d+)"));
    return is_set ? std::stoul(match[1]) : otherwise;
  };
  const std::size_t size = setting("MaxArraySize", 1001);  // Slurm's default
  if (size == 0) {
    throw InputError(
        "this cluster allows no job arrays, as its MaxArraySize is 0; submit jobs "
        "of your own that call `trellis run --shard`");
  }
  return std::clamp<std::size_t>(setting("max_array_tasks", size), 1, size);
}

std::set<std::string> Slurm::jobs_of(const std::filesystem::path& folder) const {
  const std::string queue = '\n' + ask({"squeue", "--noheader", "--all", "--format=%F %o"});
  const std::string start = ' ' + folder.string() + '/';
  std::set<std::string> jobs;
  for (auto at = queue.find(start); at != std::string::npos; at = queue.find(start, at + 1)) {
    const std::size_t line = queue.rfind('\n', at) + 1;
    jobs.insert(queue.substr(line, queue.find(' ', line) - line));
  }
  return jobs;
}

std::string Slurm::submit(const Words& defaults, const Words& rest) const {
  Words words{"sbatch", "--parsable"};
  for (const Words* part : {&defaults, &options_, &rest}) {
    words.insert(words.end(), part->begin(), part->end());
  }
  const std::string answer = output_of(std::move(words));
  std::string job = answer.substr(0, answer.find_first_not_of("0123456789"));
  if (job.empty()) {
    throw std::runtime_error(fmt::format("sbatch gave no job number, but '{}'", answer));
  }
  return job;
}

std::string log_option(const std::filesystem::path& folder, const std::string& pattern) {
  std::string option = "--output=";
  for (const char letter : folder.native()) {
    if (letter == '\\') {
      throw InputError(fmt::format("Slurm cannot write logs to {}, whose name holds a backslash",
                                   folder.string()));
    }
    option.append(letter == '%' ? 2 : 1, letter);
  }
  return option + '/' + pattern;
}

}  // namespace trellis::runner
