#include "daemon/node_sink.h"

#include "base/text.h"
#include "inventory/expectation.h"
#include "reconcile/marks.h"

namespace labeller {
namespace {

/// The watch may still deliver versions from before our own write.
bool isOlder(const kube::Node& node, const kube::Node& known) {
  const auto version = parseInt(node.version);
  return node.uid == known.uid && version && version < parseInt(known.version);
}

/// A kubelet's status report makes a new version in which nothing of ours has changed.
bool differsForUs(const kube::Node& one, const kube::Node& other) {
  const auto ours = [](std::vector<kube::Condition> conditions) {
    std::erase_if(conditions, [](const kube::Condition& condition) { return condition.type != kConditionType; });
    return conditions;
  };
  return one.uid != other.uid || one.labels != other.labels || one.annotations != other.annotations ||
         one.taints != other.taints || ours(one.conditions) != ours(other.conditions);
}

}  // namespace

NodeInputs inputsOf(const kube::Node& node) {
  const auto label = [&](const char* key) { return kube::valueOf(node.labels, key).value_or(""); };
  return {true, label("nvidia.com/mig.config.state"), label("nvidia.com/device-plugin.config"),
          kube::valueOf(node.annotations, kExpectKey)};
}

std::optional<State> NodeSink::poll() {
  kube::WatchUpdate update = feed_.takeUpdate();
  errors_ += update.failures;
  if (update.listed) api_.disconnect();
  if (update.changed) onNode(std::move(update.node), update.listed);
  if (!update.outage.empty()) {
    read_problem_ = update.outage;
  } else if (node_ || update.changed) {
    read_problem_ = node_ ? "" : kube::noSuchNode(name_).message;
  }
  if (node_) inputs_ = inputsOf(*node_);
  logProblems();
  return node_ ? reconciler_.takeStoredState(*node_) : std::nullopt;
}

void NodeSink::onNode(std::optional<kube::Node> node, bool listed) {
  if (!node) {
    node_.reset();
    due_.reset();
    write_problem_.clear();
    return;
  }
  if (node_ && !listed && isOlder(*node, *node_)) return;
  // After a failed write, only a server that has come back is a reason not to wait out the backoff.
  if (!node_ || (write_problem_.empty() ? differsForUs(*node, *node_) : listed)) due_ = Instant();
  last_uid_ = node->uid;
  node_ = std::move(node);
}

void NodeSink::report(const Event& event) {
  logEvent(event);
  postEvent(event);
}

void NodeSink::postEvent(const Event& event) {
  if (event.kind != Event::Kind::Info) post_(nodeEventOf(event, name_, last_uid_, clock_().wall));
}

void NodeSink::sync(const DesiredState& desired, const std::function<void()>& on_progress) {
  const Instant now = clock_().steady;
  const bool changed = std::exchange(seen_revision_, desired.revision()) != desired.revision();
  if (!node_) return;
  if (changed && write_problem_.empty()) due_ = now;
  if (!due_ || now < *due_) return;

  const auto done = reconciler_.reconcile(desired, *node_, clock_(), [&] {
    if (unapplied_.empty()) unapplied_ = "the Node is not in step, and a write is under way";
    on_progress();
  });
  for (const Event& event : reconciler_.takeEvents()) postEvent(event);
  write_problem_ = done ? "" : done.error().message;
  if (!done) {
    ++errors_;
    due_ = clock_().steady + std::max(backoff_.next(), done.error().retry_after);
  } else if (reconciler_.hasNewStoredState(*node_)) {
    due_ = now;
  } else {
    backoff_.reset();
    unapplied_ = reconciler_.unappliedReason();
    due_ = reconciler_.nextAttempt(now);
  }
  logProblems();
}

void NodeSink::logProblems() {
  std::set<std::string> problems{read_problem_, write_problem_};
  problems.erase("");
  if (problems.empty() && problems_.size() > 0) log::info("in touch with Node " + name_ + " again");
  problems_.update(std::move(problems),
                   [](std::string_view problem) { log::error(std::string(problem) + "; retrying"); });
}

SyncStatus NodeSink::status() const {
  const std::string& problem = read_problem_.empty() ? write_problem_ : read_problem_;
  return {problem.empty() ? unapplied_ : problem, reconciler_.conflicts(), reconciler_.writes(), errors_};
}

}  // namespace labeller
