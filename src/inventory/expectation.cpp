#include "inventory/expectation.h"

#include <fmt/core.h>

#include <algorithm>

#include "base/text.h"

namespace labeller {
namespace {

class Census {
 public:
  Census(const HealthInput& input, HealthMemory& memory) : input_(input), memory_(memory) {}

  Expectation take() {
    rememberDrivers();
    rememberGpus();
    chooseExpected();
    return result_;
  }

 private:
  bool isPrimary(const Device& gpu) const { return gpu.identity.integrated.is(true) == memory_.gpus_are_integrated; }

  void rememberDrivers() {
    std::set<std::string> known;
    for (const auto& [address, id] : memory_.gpus) known.insert(id);
    for (const Device& gpu : input_.enriched.devices) {
      known.insert(gpu.hardwareId());
      // A console driver such as nouveau on a spare card says nothing about whether the card is wanted.
      if (gpu.hasVendorDriver() || gpu.driver.name.is("vfio-pci")) memory_.had_driver.insert(gpu.hardwareId());
    }
    std::erase_if(memory_.had_driver, [&](const std::string& id) { return !known.contains(id); });
  }

  /// Lists the GPUs of one kind. An integrated one that never had a driver is of no account.
  std::map<std::string, std::string> listGpus(bool integrated, bool with_held) const {
    std::map<std::string, std::string> gpus;
    for (const Device& gpu : input_.enriched.devices) {
      const bool wanted = !integrated || gpu.driver.name.known() || memory_.had_driver.contains(gpu.hardwareId());
      const bool counts = with_held || input_.scan.deviceAt(gpu.id) != nullptr;
      if (gpu.identity.integrated.is(true) == integrated && wanted && counts) gpus[gpu.id.address] = gpu.hardwareId();
    }
    return gpus;
  }

  /// Whether a remembered GPU is still there, but no longer counts by today's catalogue and config.
  bool noLongerCounts(const std::string& address, const std::string& id) const {
    const auto skips_it = [&](const SkippedDevice& one) {
      return one.address == address && one.ids.text() == id && !one.unidentified;
    };
    const auto is_other_kind = [&](const Device& gpu) {
      return gpu.id.address == address && gpu.hardwareId() == id && !isPrimary(gpu);
    };
    return std::ranges::any_of(input_.scan.skipped, skips_it) ||
           std::ranges::any_of(input_.enriched.devices, is_other_kind);
  }

  void rememberGpus() {
    std::erase_if(memory_.gpus, [&](const auto& gpu) { return noLongerCounts(gpu.first, gpu.second); });
    // A release without health stored only the inventory, whose held GPUs are then the best that is known.
    const bool is_first = memory_.gpus.empty();
    if ((is_first || memory_.gpus_are_integrated) && !listGpus(false, is_first).empty()) {
      memory_.gpus = listGpus(false, is_first);
      memory_.gpus_are_integrated = false;
    } else if (is_first) {
      memory_.gpus = listGpus(true, true);
      memory_.gpus_are_integrated = !memory_.gpus.empty();
    }
    result_.present = listGpus(memory_.gpus_are_integrated, false);
    if (result_.present.size() >= memory_.gpus.size()) memory_.gpus = result_.present;
  }

  void chooseExpected() {
    result_.count = std::ssize(memory_.gpus);
    result_.reason = "the most that this Node has had";
    expectByModel();
    if (const auto given = input_.expect ? parseExpect(*input_.expect) : fail("")) {
      if (result_.present.empty() && *given == 0) {
        memory_.gpus.clear();
        rememberGpusThatRemain();
      }
      if (std::ssize(result_.present) >= *given) memory_.gpus = result_.present;
      result_.count = *given;
      result_.reason = fmt::format("as the annotation {} says", kExpectKey);
    } else if (input_.expect) {
      result_.warning = given.error().message;
    }
  }

  /// Once the loss of every discrete GPU is accepted, the integrated ones become the primary GPUs.
  void rememberGpusThatRemain() {
    result_.present = listGpus(true, false);
    memory_.gpus_are_integrated = !result_.present.empty();
  }

  void expectByModel() {
    std::map<std::string, std::int64_t> counts;
    std::set<std::string> covered;
    for (const Device& gpu : input_.enriched.devices) {
      const auto count = input_.config.expect.find(gpu.identity.model.value.value_or(""));
      if (count == input_.config.expect.end() || !isPrimary(gpu)) continue;
      counts.insert(*count);
      covered.insert(gpu.hardwareId());
    }
    if (counts.empty()) return;
    result_.count = std::ranges::count_if(memory_.gpus, [&](const auto& gpu) { return !covered.contains(gpu.second); });
    result_.reason = "as health.expect in the config file says";
    for (const auto& entry : counts) {
      const auto is_present = [&](const Device& gpu) {
        return gpu.identity.model.is(entry.first) && result_.present.contains(gpu.id.address);
      };
      // A surplus of one model does not make up for a lack of another.
      result_.count += std::max(entry.second, std::ranges::count_if(input_.enriched.devices, is_present));
    }
  }

  const HealthInput& input_;
  HealthMemory& memory_;
  Expectation result_;
};

}  // namespace

Result<std::int64_t> parseExpect(std::string_view text) {
  const auto count = parseInt(trim(text));
  if (count >= 0 && count <= kMaxNumber) return *count;
  return fail(fmt::format("the annotation {} is ignored: '{:.40}' is not a number of GPUs", kExpectKey,
                          asciiText(std::string(text))));
}

Expectation expectGpus(const HealthInput& input, HealthMemory& memory) { return Census(input, memory).take(); }

}  // namespace labeller
