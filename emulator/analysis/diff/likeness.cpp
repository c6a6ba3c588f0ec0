#include "emulator/analysis/diff/likeness.hpp"

#include <absl/strings/ascii.h>
#include <absl/strings/str_replace.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <set>

#include "emulator/analysis/diff/site_alignment.hpp"
#include "emulator/mpi/semantics.hpp"
#include "emulator/read/imported_thread.hpp"
#include "emulator/text/text.hpp"

namespace weft {
namespace {

// What shows which program makes a run's calls. Every program starts MPI, so only those that
// communicate count.
class Fingerprint {
 public:
  explicit Fingerprint(const Report& report) : report_(report) {
    for (const SiteUsage& site : report.sites) {
      const mpi::Function function = function_named(site.function);
      if (!mpi::semantics_of(function).communicates &&
          mpi::spec_of(function).family != mpi::Family::one_sided)
        continue;
      sites_.push_back(&site);
      functions.insert(site.function);
      if (const std::string name = name_of(site); !name.empty()) names_.insert(name);
      has_own_names = has_own_names || (site.caller != site.site && !is_main(site));
    }
  }

  // The share of its sites that lie in a binary or a function which the other run has too.
  double share_in(const Fingerprint& other) const {
    const auto is_shared = [&](const SiteUsage* site) {
      return other.names_.contains(name_of(*site)) || has_binary(other.report_, *site);
    };
    return ratio(std::ranges::count_if(sites_, is_shared), std::ssize(sites_));
  }

  std::set<std::string> functions;
  bool has_own_names = false;

 private:
  static bool is_main(const SiteUsage& site) {
    return site.caller == "main" || site.caller == "MAIN__" || site.caller == "<module>";
  }
  // Every program has a main function, so that goes with its file.
  static std::string name_of(const SiteUsage& site) {
    if (site.caller == site.site) return "";
    return is_main(site) ? site.site.substr(0, site.site.find_last_of(":+")) : site.caller;
  }

  const Report& report_;
  std::vector<const SiteUsage*> sites_;
  std::set<std::string> names_;
};

std::string hosts_of(const Report& report) {
  constexpr size_t max_named = 4;
  std::set<std::string> hosts;
  for (const RankUsage& rank : report.by_rank) hosts.insert(rank.host);
  const std::vector named(
      hosts.begin(),
      std::next(hosts.begin(), static_cast<ptrdiff_t>(std::min(hosts.size(), max_named))));
  return fmt::format(
      "{}{}", fmt::join(named, ", "),
      hosts.size() > max_named ? fmt::format(" and {} more", hosts.size() - max_named) : "");
}

bool has_same_hosts(const Report& base, const Report& changed) {
  Both<std::set<std::string_view>> hosts;
  for (const RankUsage& rank : base.by_rank) hosts.base.insert(rank.host);
  for (const RankUsage& rank : changed.by_rank) hosts.changed.insert(rank.host);
  return hosts.base == hosts.changed;
}

std::string mpi_of(const Report& report) {
  std::string name = absl::StrReplaceAll(report.mpi, {{"\t", " "}, {" Version:", ""}});
  absl::RemoveExtraAsciiWhitespace(&name);
  return name;
}

std::string binding_of(const Report& report) {
  if (report.cpus_a_rank.empty()) return "";
  return fmt::format("{} {} a rank", fmt::join(report.cpus_a_rank, " or "),
                     report.cpus_a_rank.back() == 1 ? "CPU" : "CPUs");
}

// A loop that is found in one run only, or by another call, proves nothing.
Both<std::string> work_of(const Report& base, const Report& changed) {
  const auto marker_of = [](const Report& report) {
    const int32_t call = report.steps.call;
    return call >= 0 && call < std::ssize(report.sites) ? report.sites[call].function : "";
  };
  if (base.steps.count > 0 && changed.steps.count > 0 && marker_of(base) == marker_of(changed) &&
      base.steps.count != changed.steps.count)
    return {counted(base.steps.count, "time step"), counted(changed.steps.count, "time step")};
  if (base.ranks != changed.ranks) return {};
  const auto collectives_of = [](const Report& report) {
    return report.families.contains("collectives") ? report.families.at("collectives").calls : 0;
  };
  const Both<int64_t> collectives{collectives_of(base), collectives_of(changed)},
      messages{base.messages.matched, changed.messages.matched},
      bytes{base.messages.bytes, changed.messages.bytes};
  const auto differs = [](const Both<int64_t>& value) {
    return std::abs(value.delta()) * 20 > value.base;
  };
  if (differs(messages) || differs(bytes))
    return {counted(messages.base, "message") + " with " + size_text(bytes.base),
            counted(messages.changed, "message") + " with " + size_text(bytes.changed)};
  if (!differs(collectives)) return {};
  return {counted(collectives.base, "collective call"),
          counted(collectives.changed, "collective call")};
}

}  // namespace

// Where names cannot tell, the program's name must, or the MPI functions that it uses.
bool share_code(const Report& one, const Report& other) {
  const Fingerprint first(one), second(other);
  if (std::max(first.share_in(second), second.share_in(first)) >= 0.1) return true;
  if (first.has_own_names && second.has_own_names) return false;
  const auto common = std::ranges::count_if(
      first.functions, [&](const std::string& name) { return second.functions.contains(name); });
  const int64_t all = std::ssize(first.functions) + std::ssize(second.functions) - common;
  const bool is_namesake = !one.program.empty() && one.program == other.program;
  return all == 0 || ratio(common, all) >= (is_namesake ? 0.2 : 0.7) ||
         (is_namesake && (first.functions.empty() || second.functions.empty()));
}

ByName<Both<std::string>> differences_in_setup(const Report& base, const Report& changed) {
  ByName<Both<std::string>> all = {{"command", {base.run.command, changed.run.command}},
                                   {"mpi", {mpi_of(base), mpi_of(changed)}},
                                   {"binding", {binding_of(base), binding_of(changed)}},
                                   {"work", work_of(base, changed)}};
  absl::erase_if(all, [](const auto& entry) {
    const auto& [before, after] = entry.second;
    return before == after || before.empty() || after.empty();
  });
  if (!has_same_hosts(base, changed)) all["hosts"] = {hosts_of(base), hosts_of(changed)};
  return all;
}

}  // namespace weft
