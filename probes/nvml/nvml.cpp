#include "probes/nvml/nvml.h"

#include <fmt/core.h>

#include "base/backoff.h"
#include "base/text.h"
#include "model/value_json.h"
#include "probes/nvml/runner.h"

namespace labeller::nvml {
namespace {

constexpr const char* kRemedy = "let the labeller load NVML (chart value nvml.mode, or --nvml)";

/// Calls `visit(key, fact)` for each fact that NVML gives, with its key in the child's answer.
template <class F>
void forEachNvmlFact(NvidiaFacts& facts, F visit) {
  visit("name", facts.name);
  visit("memory_mib", facts.memory_mib);
  visit("compute_capability", facts.compute_capability);
  visit("cuda_version", facts.cuda_version);
  visit("mig_capable", facts.mig_capable);
  visit("mig_enabled", facts.mig_enabled);
  visit("mig_devices", facts.mig_devices);
  visit("clique", facts.clique);
}

void giveReason(const std::vector<Device*>& gpus, const std::string& reason, Gap gap) {
  for (Device* gpu : gpus) {
    forEachNvmlFact(gpu->nvidia, [&](const char*, auto& fact) {
      fact.addReason(reason, gap);
      if (gap == Gap::NotAsked) fact.remedy = kRemedy;
    });
  }
}

void offerAnswer(Device& gpu, const Json& answer) {
  const Json& own = member(member(answer, "gpus"), gpu.id.address.c_str());
  forEachNvmlFact(gpu.nvidia, [&](const char* key, auto& fact) {
    decltype(fact.value) value;
    decodeValue(own.contains(key) ? member(own, key) : member(answer, key), value);
    if (value) fact.offer(std::move(*value), Origin::Query, "NVML");
    fact.addReason(own.is_null() ? "NVML does not list this GPU" : "NVML did not give it", Gap::Unreadable);
  });
  if (gpu.nvidia.memory_mib.is(0)) gpu.nvidia.memory_mib = Number::unknown("NVML gives no size");
  const std::string version = asciiText(textMember(answer, "driver_version"));
  if (!version.empty()) gpu.driver.version.offer(version, Origin::Query, "NVML");
}

class NvmlProbe final : public Probe {
 public:
  explicit NvmlProbe(const NvmlOptions& options) : options_(options), runner_(std::make_shared<Runner>(options)) {}

  void inspect(ProbeContext& context, Inventory& inventory) override {
    const std::vector<Device*> gpus = boundDevices(inventory, Vendor::Nvidia);
    if (gpus.empty()) {
      host_state_.clear();
    } else if (options_.library.empty()) {
      giveReason(gpus, "NVML is not in use", Gap::NotAsked);
    } else {
      refresh(context, gpus);
      report(context, gpus);
    }
  }

 private:
  /// NVML's answers cannot change while this text stays the same.
  static std::string describeHost(ProbeContext& context, const std::vector<Device*>& gpus) {
    std::string state = context.node().mig_config_state;
    for (const Device* gpu : gpus) {
      state += fmt::format("|{} {} {} {}", gpu->id.address, context.bindingOf(*gpu), gpu->driver.starting.known(),
                           gpu->nvidia.mig_layout.value.value_or(""));
    }
    return state;
  }

  void refresh(ProbeContext& context, const std::vector<Device*>& gpus) {
    if (std::string state = describeHost(context, gpus); state != host_state_) {
      host_state_ = std::move(state);
      answer_ = fail("NVML has not answered yet", EINPROGRESS);
      due_ = Instant();
      backoff_.reset();
    }
    // A client of NVML would keep NVIDIA's MIG manager from changing the mode.
    const bool must_wait = !context.node().known || context.node().migIsChanging();
    if (must_wait || !due_ || context.now() < *due_) return;
    auto answer = context.query(QueryKind::Nvml, "nvml",
                                [runner = runner_, state = host_state_](int) { return runner->poll(state); });
    if (!answer && answer.error().code == EINPROGRESS) return;
    answer_ = std::move(answer);
    const bool may_improve =
        answer_ && !isUninstalled() && (answer_->contains("failure") || answer_->contains("incomplete"));
    due_ = may_improve ? std::optional(context.now() + backoff_.next()) : std::nullopt;
    if (!options_.on_answer) due_.reset();
  }

  bool isUninstalled() const { return !options_.required && member(*answer_, "absent") == true; }

  void report(ProbeContext& context, const std::vector<Device*>& gpus) const {
    const auto warn = [&](const std::string& problem) {
      std::string message = fmt::format("NVML ({}): {:.400}", options_.library, asciiText(problem));
      context.warn(message);
      return message;
    };
    if (!answer_ && answer_.error().code == EINPROGRESS) {
      giveReason(gpus, answer_.error().message, Gap::Unreadable);
    } else if (!answer_ || isUninstalled()) {
      giveReason(gpus, "NVML is not in use", Gap::NotAsked);
    } else if (answer_->contains("failure")) {
      giveReason(gpus, warn(textMember(*answer_, "failure")), Gap::Unreadable);
    } else {
      for (const Json& problem : member(*answer_, "problems")) {
        if (problem.is_string()) warn(problem.get<std::string>());
      }
      for (Device* gpu : gpus) offerAnswer(*gpu, *answer_);
    }
  }

  NvmlOptions options_;
  std::shared_ptr<Runner> runner_;
  std::string host_state_;
  Result<Json> answer_;
  std::optional<Instant> due_;
  Backoff backoff_{std::chrono::seconds(1), std::chrono::minutes(5)};
};

}  // namespace

std::unique_ptr<Probe> makeProbe(const NvmlOptions& options) { return std::make_unique<NvmlProbe>(options); }

}  // namespace labeller::nvml
