#include <fmt/format.h>
#include <fmt/ranges.h>
#include <unistd.h>

#include <csignal>

#include "base/child.h"
#include "cli/commands.h"
#include "cli/host_reader.h"
#include "cli/inputs.h"
#include "cli/wrong_host.h"
#include "daemon/file_sink.h"
#include "daemon/loop.h"
#include "daemon/node_sink.h"
#include "daemon/uevents.h"
#include "kube/api.h"
#include "kube/event_poster.h"

namespace labeller::cli {
namespace {

/// Nobody is there to answer a credential plugin that waits, so the daemon stops it and tries again.
constexpr Duration kDaemonPluginLimit = std::chrono::seconds(30);

[[noreturn]] void exitWith(int status) {
  terminateChildren();
  _exit(status);
}

/// There is nothing to put in order: a write is one request or one rename, and the labels stay. A handler is needed
/// all the same, because a container's first process has no default action.
void exitOnSignals(bool once) {
  const auto stop = once ? +[](int number) { exitWith(128 + number); } : +[](int) { exitWith(0); };
  std::signal(SIGTERM, stop);
  std::signal(SIGINT, stop);
  std::signal(SIGPIPE, SIG_IGN);
}

int labelNodeOnce(const Settings& settings) {
  const std::string& name = nodeName(settings);
  const auto credentials = kube::connect(findCluster(settings));
  kube::NodeClient client(credentials, detailNeeded(settings));
  kube::Node node = orFatal(client.read(name));
  refuseWrongHost(settings, node);
  Reconciler reconciler(client, settings.reconcile);
  std::vector<Event> events;
  while (const auto stored = reconciler.takeStoredState(node)) {
    DesiredState desired = desiredStateOf(settings, *stored, inputsOf(node));
    events = desired.takeEvents();
    std::ranges::for_each(events, logEvent);
    const auto done = reconciler.reconcile(desired, node, Now::read());
    if (!done) throw Fatal(done.error().message);
  }

  kube::EventPoster poster(std::make_unique<kube::NodeClient>(credentials));
  std::ranges::move(reconciler.takeEvents(), std::back_inserter(events));
  for (const Event& event : events) {
    if (event.kind != Event::Kind::Info) poster.post(nodeEventOf(event, name, node.uid, Now::read().wall));
  }
  poster.flush();
  if (!reconciler.unappliedReason().empty()) throw Fatal("some labels are not on Node " + name);
  return 0;
}

int writeFileOnce(const Settings& settings) {
  FileSink file(*settings.options.feature_file);
  DesiredState desired = desiredStateOf(settings, file.poll().value());
  for (const Event& event : desired.takeEvents()) file.report(event);
  file.sync(desired, [] {});
  return file.status().problem.empty() ? 0 : 2;
}

void logSettings(const Settings& settings, const std::string& cluster) {
  std::vector<std::string> parts;
  for (const Setting& one : settings.in_force) {
    parts.push_back(fmt::format("{}: {:.1000} ({})", one.name, one.value, one.origin));
  }
  log::info(fmt::format("gpu-labeller " LABELLER_VERSION " starts; {}{}", fmt::join(parts, "; "), cluster));
}

/// Makes the wrong-host check when the Node first appears, which may be long after the start.
class HostCheckingFeed final : public kube::NodeFeed {
 public:
  HostCheckingFeed(kube::NodeFeed& feed, const Settings& settings, std::shared_ptr<kube::Credentials> credentials)
      : feed_(feed), settings_(settings), credentials_(std::move(credentials)), checked_(!identityToCheck(settings)) {}

  kube::WatchUpdate takeUpdate() override {
    kube::WatchUpdate update = feed_.takeUpdate();
    if (checked_ || !update.node) return update;
    const auto whole = kube::NodeClient(credentials_, kube::Detail::Whole).read(update.node->name);
    checked_ = whole.has_value();
    if (whole) refuseWrongHost(settings_, *whole);
    return update;
  }

 private:
  kube::NodeFeed& feed_;
  const Settings& settings_;
  std::shared_ptr<kube::Credentials> credentials_;
  bool checked_;
};

Loop::Publish startMonitor(const Settings& settings) {
  return settings.listen ? orFatal(monitor::serve(*settings.listen)) : [](const Status&) {};
}

/// Other threads use the objects on this stack, so a failure ends the process without unwinding it.
[[noreturn]] void runLoop(const Settings& settings, LabelSink& sink, Wakeup& wakeup, const Loop::Publish& publish) {
  ScanThread scans;
  HostReader reader(settings, probeOptionsFor(settings.reconcile.labels), [&] { scans.request(); });
  Loop loop(scans, sink, settings.reconcile, settings.interval, Now::read, publish);
  try {
    scans.start([&](const NodeInputs& node) { return reader.read(node); }, [&] { wakeup.notify(); });
    const auto listening = listenForUevents([&] { scans.request(); });
    if (!listening) log::warn(listening.error().message + "; changes will show only at the next interval");
    loop.run(wakeup);
  } catch (const std::exception& error) {
    log::error(error.what());
    exitWith(2);
  }
}

[[noreturn]] void keepFile(const Settings& settings) {
  logSettings(settings, "");
  Wakeup wakeup;
  FileSink sink(*settings.options.feature_file);
  runLoop(settings, sink, wakeup, startMonitor(settings));
}

[[noreturn]] void keepNode(const Settings& settings) {
  const std::string& name = nodeName(settings);
  kube::Connection cluster = findCluster(settings);
  if (cluster.plugin) cluster.plugin->time_limit = kDaemonPluginLimit;
  logSettings(settings, fmt::format("; cluster: {} ({})", cluster.endpoint.server.describe(), cluster.origin));
  const auto credentials = kube::connect(cluster);
  const auto detail = settings.reconcile.health.marksNode() ? kube::Detail::Whole : kube::Detail::Metadata;
  const auto make_client = [&] { return std::make_unique<kube::NodeClient>(credentials, detail); };
  const Loop::Publish publish = startMonitor(settings);
  Wakeup wakeup;
  const auto watcher = kube::Watcher::start(make_client(), name, settings.watch_timeout, [&] { wakeup.notify(); });
  const auto client = make_client();
  kube::EventPoster poster(make_client());
  const auto post = [&](kube::NodeEvent event) { poster.post(std::move(event)); };
  HostCheckingFeed feed(*watcher, settings, credentials);
  NodeSink sink(name, feed, *client, post, settings.reconcile, Now::read);
  runLoop(settings, sink, wakeup, publish);
}

}  // namespace

int runCommand(const Settings& settings) {
  const Options& options = settings.options;
  exitOnSignals(options.once);
  if (options.once) return options.feature_file ? writeFileOnce(settings) : labelNodeOnce(settings);
  log::configure(settings.log_format);
  if (options.feature_file) keepFile(settings);
  keepNode(settings);
}

}  // namespace labeller::cli
