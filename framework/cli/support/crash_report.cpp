#include "cli/support/crash_report.hpp"

#include <dlfcn.h>
#include <signal.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <atomic>
#include <utility>

#include <execinfo.h>
#include <fmt/format.h>

#include "cli/support/command.hpp"
#include "engine/train.hpp"
#include "records/digest.hpp"

namespace trellis::cli {
namespace {

struct Fault {
  int signal;
  const char* name;
  struct sigaction previous {};
};

std::array faults{Fault{SIGSEGV, "segmentation fault"},
                  Fault{SIGBUS, "bus error"},
                  Fault{SIGFPE, "arithmetic error"},
                  Fault{SIGILL, "illegal instruction"},
                  Fault{SIGTRAP, "trap"},
                  Fault{SIGABRT, "abort"}};
const Plan* watched_plan = nullptr;
std::vector<const LoadedPlugin*> suspects;

/// Allocates nothing: the heap may be what is broken.
template <class... Values>
void say(fmt::format_string<Values...> format, Values&&... values) {
  std::array<char, 1024> text;
  const char* end =
      fmt::format_to_n(text.data(), text.size(), format, std::forward<Values>(values)...).out;
  [[maybe_unused]] const auto written = ::write(STDERR_FILENO, text.data(), end - text.data());
}

std::vector<const LoadedPlugin*> plugins_in_use(const Plan& plan) {
  std::vector<const LoadedPlugin*> plugins;
  for (const Kind kind : kinds) {
    const std::string prefix = fmt::format("{}/", kind_name(kind));
    for (const auto& [name, fingerprint] : plan.fingerprints()) {
      if (name.starts_with(prefix)) {
        plugins.push_back(&plan.registry().load(kind, name.substr(prefix.size())));
      }
    }
  }
  return plugins;
}

/// The plugin that is innermost on the stack.
const LoadedPlugin* find_culprit() {
  std::array<void*, 64> frames{};
  const int depth = ::backtrace(frames.data(), frames.size());
  for (void* frame : std::span(frames).first(depth)) {
    Dl_info place{};
    if (::dladdr(frame, &place) == 0) {
      continue;
    }
    for (const LoadedPlugin* plugin : suspects) {
      if (plugin->path.native() == place.dli_fname) {
        return plugin;
      }
    }
  }
  return nullptr;
}

void name_run(std::size_t run) {
  const Grid& grid = watched_plan->grid();
  const auto id = id_digits(watched_plan->id(run));
  say("  {}  seed={}", std::string_view(id.data(), id.size()), grid.seed_of(run));
  for (const KeyColumn& column : grid.columns) {
    if (const auto& value = column[grid.cell_of(run)]; column.values.size() > 1 && !value.empty()) {
      say(" {}={}", column.key, value);
    }
  }
  say("\n");
}

void on_fault(int signal) {
  static std::atomic_flag is_reporting;
  while (is_reporting.test_and_set()) {
    ::pause();
  }
  const char* const cause = std::ranges::find(faults, signal, &Fault::signal)->name;
  if (const LoadedPlugin* plugin = find_culprit()) {
    say("\ntrellis: the {} '{}' crashed ({}) in {}\n", kind_name(plugin->kind), plugin->name, cause,
        plugin->path.native());
  } else {
    say("\ntrellis: crashed ({}) outside any plugin's code\n", cause);
  }
  if (const auto runs = runs_in_service(); !runs.empty()) {
    say("It was working on these runs:\n");
    std::ranges::for_each(runs, name_run);
  }
  say("Finished runs are kept; once the fault is fixed, run the same command again.\n");
  ::_exit(static_cast<int>(Exit::failed));
}

}  // namespace

CrashReport::CrashReport(const Plan& plan) {
  watched_plan = &plan;
  suspects = plugins_in_use(plan);
  find_culprit();  // the first backtrace loads a library, which a signal handler must not do
  prepare_thread();
  struct sigaction action {};
  action.sa_handler = on_fault;
  action.sa_flags = SA_ONSTACK;
  sigfillset(&action.sa_mask);
  for (Fault& fault : faults) {
    ::sigaction(fault.signal, &action, &fault.previous);
  }
}

CrashReport::~CrashReport() {
  for (const Fault& fault : faults) {
    ::sigaction(fault.signal, &fault.previous, nullptr);
  }
}

void CrashReport::prepare_thread() {
  thread_local std::array<char, 1 << 16> spare_stack;
  thread_local bool is_prepared = false;
  if (std::exchange(is_prepared, true)) {
    return;
  }
  if (stack_t current{}; ::sigaltstack(nullptr, &current) == 0 && current.ss_flags == SS_DISABLE) {
    const stack_t spare{.ss_sp = spare_stack.data(), .ss_size = spare_stack.size()};
    ::sigaltstack(&spare, nullptr);
  }
}

}  // namespace trellis::cli
