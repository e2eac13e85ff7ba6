// Gives the labels of Node Feature Discovery that NVIDIA's GPU and network operators read, on every node.

#include <algorithm>

#include "base/text.h"
#include "labels/legal.h"
#include "labels/sets.h"

namespace labeller {
namespace system_set {
namespace {

std::string key(std::string_view name) { return std::string("feature.node.kubernetes.io/").append(name); }

std::vector<KeySpec> keys() {
  const ProbeOptions needs{.system = true};
  return {{.pattern = key("system-os_release"), .tail = R"(\.[A-Z_]+(\.major|\.minor)?)", .needs = needs},
          {.pattern = key("kernel-version"), .tail = R"(\.[a-z]+)", .needs = needs, .transient = true},
          {.pattern = key("pci-15b3.present"), .needs = needs}};
}

bool isDigits(std::string_view text) {
  return !text.empty() && text.find_first_not_of("0123456789") == std::string_view::npos;
}

void addOsRelease(LabelResult& out, const Fact<OsRelease>& release) {
  const std::string prefix = key("system-os_release");
  if (!release.known()) out.omit(prefix, release.reason, release.remedy);
  for (const auto& [name, value] : release.value.value_or(OsRelease())) {
    out.add(std::string(prefix).append(".").append(name), value, release.source);
    const auto parts = split(value, '.');
    if (name != "VERSION_ID" || !isDigits(parts[0])) continue;
    out.add(prefix + ".VERSION_ID.major", std::string(parts[0]), release.source);
    if (parts.size() > 1 && isDigits(parts[1]))
      out.add(prefix + ".VERSION_ID.minor", std::string(parts[1]), release.source);
  }
}

void addKernel(LabelResult& out, const Text& release) {
  const std::string prefix = key("kernel-version");
  if (!release.known()) {
    out.omit(prefix, release.reason);
    return;
  }
  const std::string full = legalValue(*release);
  out.add(prefix + ".full", full, release.source);
  // NFD gives the parts only of a release that has up to three numbers, and then ends or goes on with a dash.
  constexpr auto kParts = std::to_array({".major", ".minor", ".revision"});
  const auto numbers = split(std::string_view(full).substr(0, full.find('-')), '.');
  if (numbers.size() > kParts.size() || !std::ranges::all_of(numbers, isDigits)) return;
  for (std::size_t i = 0; i < numbers.size(); ++i)
    out.add(prefix + kParts.at(i), std::string(numbers[i]), release.source);
}

LabelResult labelSystem(const LabelInput& input) {
  LabelResult out;
  const HostFacts& host = input.inventory.host;
  addOsRelease(out, host.os_release);
  addKernel(out, host.kernel_release);
  out.add(key("pci-15b3.present"), host.sighting(kMellanoxNic, "no network device of Mellanox is seen"));
  return out;
}

}  // namespace
}  // namespace system_set

LabelSet systemSet() { return {"system", system_set::keys(), system_set::labelSystem}; }

}  // namespace labeller
