#include "daemon/loop.h"

namespace labeller {
namespace {

/// The loop turns at least this often, to show the monitor that it is alive.
constexpr Duration kMaxSleep = std::chrono::minutes(1);

}  // namespace

void Loop::run(Wakeup& wakeup) {
  while (true) wakeup.waitUntil(turn());
}

Instant Loop::turn() {
  const Now now = clock_();
  desired_.followClock(now);
  if (now.steady >= next_scan_) {
    next_scan_ = now.steady + interval_;
    scans_.request();
  }
  if (const auto stored = sink_.poll()) restore(*stored);
  followInputs();
  collectScan();
  if (scan_ && restored_) applyScan(now);
  const bool may_sync = desired_.hasLabels() && !awaited_request_;
  if (may_sync) sink_.sync(desired_, [&] { publishStatus(); });
  publishStatus();
  const Instant next = std::min(next_scan_, now.steady + kMaxSleep);
  return may_sync ? std::min(next, sink_.nextDue().value_or(next)) : next;
}

void Loop::restore(const State& stored) {
  desired_.restore(stored);
  if (!std::exchange(restored_, true)) return;
  // Another labeller may have seen a change of the host before us. Writing from our last scan would undo its labels.
  awaited_request_ = scans_.request();
}

void Loop::followInputs() {
  if (sink_.inputs() == inputs_) return;
  inputs_ = sink_.inputs();
  scans_.setInputs(inputs_);
  awaited_request_ = scans_.request();
  scan_.reset();
}

void Loop::collectScan() {
  auto result = scans_.takeScan();
  if (!result || result->request < awaited_request_) return;
  awaited_request_.reset();
  Result<Inventory>& inventory = result->inventory;
  const std::string failure = inventory ? "" : "the scan failed, so the labels stay: " + inventory.error().message;
  scan_failures_.update(failure, log::error);
  scan_problem_ = inventory && !inventory->hung_reads.empty() ? inventory->hung_reads.front() : failure;
  ++status_.scans;
  status_.probe_errors += inventory ? std::ssize(inventory->warnings) : 1;
  scan_ = inventory ? std::optional(std::move(*inventory)) : std::nullopt;
}

void Loop::applyScan(Now now) {
  desired_.applyScan(std::exchange(scan_, std::nullopt).value(), inputs_, now.wall);
  for (const Event& event : desired_.takeEvents()) sink_.report(event);
  if (const auto expiry = desired_.nextExpiry()) next_scan_ = std::min(next_scan_, now.steady + (*expiry - now.wall));
  if (std::exchange(published_revision_, desired_.revision()) == desired_.revision()) return;
  status_.labels = desired_.labels().labels.size();
  status_.inventory = desired_.shareInventory();
  if (desired_.options().showsHealth()) status_.health = std::make_shared<Health>(desired_.health());
  const std::vector<std::string> warnings = desired_.warnings();
  warnings_.update(std::set(warnings.begin(), warnings.end()), log::warn);
}

void Loop::publishStatus() {
  const Now now = clock_();
  status_.last_progress = now.steady;
  status_.sync = sink_.status();
  if (!scan_problem_.empty()) status_.sync.problem = scan_problem_;
  if (status_.sync.problem.empty()) status_.last_success = now.wall;
  publish_(status_);
}

}  // namespace labeller
