#include "emulator/read/otf2/site_names.hpp"

#include <absl/strings/numbers.h>

namespace weft::otf2 {
namespace {

// Recursion can make paths without end. Beyond these, a site has no callers.
constexpr size_t max_depth = 256, max_sites = 100'000;

}  // namespace

uint64_t SiteNames::in_function(uint32_t region, uint32_t place, uint64_t caller) {
  if (const auto known = addresses_.find(std::tuple(region, place, caller));
      known != addresses_.end())
    return known->second;
  if (caller != 0 && (depths_[caller] == max_depth || sites.size() >= max_sites))
    return in_function(region, place, 0);
  NamedSite site{.caller = caller};
  if (const auto own = definitions_.regions.find(region); own != definitions_.regions.end()) {
    const Region& function = own->second;
    site.is_symbol = function.symbol != function.name && !function.symbol.empty();
    site.function = site.is_symbol ? function.symbol : function.name;
    site.path = function.file;
  }
  if (const auto own = definitions_.places.find(place); own != definitions_.places.end())
    std::tie(site.path, site.line) = std::tie(own->second.file, own->second.line);
  site.place = fs::path(site.path).filename();
  if (site.line > 0) site.place += fmt::format(":{}", site.line);
  if (site.function.empty()) site.function = site.place;
  if (site.function.empty()) return caller;
  sites.push_back(std::move(site));
  depths_.push_back(depths_[caller] + 1);
  return addresses_[{region, place, caller}] = sites.size();
}

uint64_t SiteNames::of_context(uint32_t context) {
  const auto [known, is_new] = of_contexts_.try_emplace(context);
  if (!is_new) return known->second;
  std::vector<Context> path;
  for (auto frame = definitions_.contexts.find(context);
       frame != definitions_.contexts.end() && path.size() < max_depth;
       frame = definitions_.contexts.find(frame->second.caller))
    path.push_back(frame->second);
  for (auto frame = path.rbegin(); frame != path.rend(); ++frame)
    known->second = in_function(frame->region, frame->place, known->second);
  return known->second;
}

uint64_t SiteNames::of_construct(uint32_t region) {
  const auto [known, is_new] = of_constructs_.try_emplace(region);
  if (!is_new) return known->second;
  const std::string& name = definitions_.regions.at(region).name;
  const size_t at = name.find(" @");
  if (at == std::string::npos) return 0;
  NamedSite site{name.substr(at + 2), name.substr(at + 2)};
  if (!absl::SimpleAtoi(site.place.substr(site.place.rfind(':') + 1), &site.line)) site.line = 0;
  sites.push_back(std::move(site));
  depths_.push_back(1);
  return known->second = sites.size();
}

}  // namespace weft::otf2
