#include "reconcile/desired_state.h"

#include "inventory/enrich.h"
#include "inventory/health.h"
#include "inventory/stabilize.h"

namespace labeller {
namespace {

/// A smaller difference between the two clocks is slewing, or a pause between reading them.
constexpr Duration kMinClockStep = std::chrono::seconds(2);

/// How long NVIDIA's driver gets for its next card, before an unbound card counts as one that it will not take.
constexpr Duration kBindTime = std::chrono::seconds(30);

/// Counts the NVIDIA cards that have NVIDIA's driver, and those that have no driver.
std::pair<int, int> countNvidiaBindings(const Inventory& inventory) {
  std::pair<int, int> counts;
  for (const Device& gpu : inventory.devices) {
    if (gpu.vendor == Vendor::Nvidia && gpu.hasVendorDriver()) ++counts.first;
    if (gpu.vendor == Vendor::Nvidia && !gpu.driver.name.known()) ++counts.second;
  }
  return counts;
}

}  // namespace

void DesiredState::restore(const State& stored) {
  health_memory_ = stored.health;
  if (!stored.memory) return;
  stable_ = *stored.memory;
  if (!hasLabels()) return;
  enriched_ = std::make_shared<Inventory>(enrich(stable_, options_.labels.devices));
  relabel();
}

void DesiredState::applyScan(Inventory scan, const NodeInputs& node, WallTime now) {
  last_scan_ = now;
  auto vitals = std::exchange(scan.vitals, {});
  const bool hardware_changed = stabilizeScan(scan, node, now);
  scan.vitals = std::move(vitals);
  const bool health_changed = assess(scan, node, now);
  if (hardware_changed || health_changed) relabel();
}

bool DesiredState::stabilizeScan(const Inventory& scan, const NodeInputs& node, WallTime now) {
  const bool binding_has_ended = binding_ends_ && now >= *binding_ends_;
  if (binding_has_ended) binding_ends_.reset();
  const bool is_current = hasLabels() && !binding_has_ended;
  if (is_current && scan == stable_) return false;
  Inventory stable = stabilize(scan, stable_, now, options_.hold, node.migIsChanging());
  if (is_current && stable == stable_) return false;
  const auto [bound_before, unbound_before] = countNvidiaBindings(stable_);
  const bool took_a_card = unbound_before > 0 && countNvidiaBindings(stable).first > bound_before;
  if (options_.is_daemon && took_a_card && (bound_before == 0 || binding_ends_))
    binding_ends_ = now + std::min(kBindTime, options_.hold);
  for (Event& event : eventsBetween(stable_, stable, options_.hold)) events_.push_back(std::move(event));
  stable_ = std::move(stable);
  enriched_ = std::make_shared<Inventory>(enrich(stable_, options_.labels.devices));
  return true;
}

bool DesiredState::assess(const Inventory& scan, const NodeInputs& node, WallTime now) {
  const HealthMemory memory_before = health_memory_;
  const Health before = std::exchange(
      health_, assessHealth({scan, *enriched_, options_.health, node.expect, options_.hold, now}, health_memory_));
  announce();
  return health_ != before || health_memory_ != memory_before;
}

void DesiredState::announce() {
  if (!options_.showsHealth()) return;
  std::optional<Problem>& announced = health_memory_.announced;
  if (health_.alarm && announced != health_.alarm) {
    events_.push_back({Event::Kind::GpuProblem, nameOf(*health_.alarm) + ": " + health_.evidence});
    announced = health_.alarm;
  } else if (announced && health_.ready) {
    events_.push_back({Event::Kind::Info, "the problem " + nameOf(*announced) + " has passed"});
    announced.reset();
  }
}

void DesiredState::followClock(Now now) {
  const Now last = std::exchange(last_clock_, now).value_or(now);
  const Duration step = now.wall - last.wall - std::chrono::floor<Duration>(now.steady - last.steady);
  if (std::chrono::abs(step) < kMinClockStep) return;
  for (Device& gpu : stable_.devices) {
    if (gpu.held) gpu.held->since += step;
  }
  for (auto& [name, sighting] : stable_.host.sightings) {
    if (sighting.missing_since) *sighting.missing_since += step;
  }
  if (binding_ends_) *binding_ends_ += step;
  shiftTimes(health_memory_, step);
  if (hasLabels()) relabel();
}

void DesiredState::relabel() {
  labels_ = label({*enriched_, health_, binding_ends_.has_value(), options_.labels.mig_strategy}, options_.labels);
  ++revision_;
}

State DesiredState::toStore() const {
  return {.memory = stable_,
          .health = options_.is_daemon ? withoutPassingFaults(health_memory_, health_) : health_memory_};
}

std::vector<std::string> DesiredState::warnings() const {
  std::vector<std::string> all = stable_.warnings;
  for (const LabelWarning& warning : labels().warnings) all.push_back(warning.message);
  all.insert(all.end(), health_.warnings.begin(), health_.warnings.end());
  return all;
}

std::optional<WallTime> DesiredState::nextExpiry() const {
  std::optional<WallTime> first = nextHealthChange(health_memory_, options_.health, options_.hold, last_scan_);
  if (binding_ends_) first = std::min(first.value_or(WallTime::max()), *binding_ends_);
  for (const Device& gpu : stable_.devices) {
    if (gpu.held) first = std::min(first.value_or(WallTime::max()), gpu.held->since + options_.hold);
  }
  for (const auto& [name, sighting] : stable_.host.sightings) {
    if (sighting.missing_since)
      first = std::min(first.value_or(WallTime::max()), *sighting.missing_since + options_.hold);
  }
  return first;
}

}  // namespace labeller
