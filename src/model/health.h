#pragma once

#include <array>
#include <cstdint>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <string_view>
#include <vector>

#include "base/time.h"
#include "model/device.h"
#include "model/vitals.h"

namespace labeller {

/// What can be wrong with a node's GPUs, from the gravest problem to the mildest.
enum class Problem : std::uint8_t { Missing, Unreachable, DriverFailed, NoDriver };
constexpr auto kProblemNames =
    std::to_array<std::string_view>({"missing", "unreachable", "driver-failed", "no-driver"});

inline std::string nameOf(Problem problem) { return std::string(kProblemNames.at(static_cast<std::size_t>(problem))); }
constexpr bool isHardware(Problem problem) { return problem <= Problem::Unreachable; }

struct GpuHealth {
  /// The states in which a GPU has no named problem.
  enum class Use : std::uint8_t {
    Ready,
    Starting,     ///< Its driver is bound, and has had less than the grace period to make it usable.
    OtherDriver,  ///< It is bound to vfio-pci or the like, so no pod can use it.
    Unused,       ///< It has a problem, or it is a spare card that never had a driver.
  };

  std::string address;
  std::string hardware_id;
  Use use = Use::Unused;
  std::optional<Problem> problem;
  std::string evidence;
  Vitals vitals;

  std::string title() const { return titleOf(address, hardware_id); }
  /// Gives one word for the GPU's state, such as `ready` or `unreachable`.
  std::string state() const {
    constexpr auto kUses = std::to_array({"ready", "starting", "other-driver", "unused"});
    return problem ? nameOf(*problem) : kUses.at(static_cast<std::size_t>(use));
  }
  bool operator==(const GpuHealth&) const = default;
};

/// The verdict on a node.
struct Health {
  bool applies = false;  ///< It is false on a node that neither has nor expects a GPU.
  bool ready = true;
  std::optional<Problem> problem;  ///< The gravest problem.
  std::string evidence;
  std::string remedy;
  std::int64_t expected = 0;
  std::int64_t ready_count = 0;
  std::vector<GpuHealth> gpus;  ///< It has missing GPUs too, as far as they are remembered.
  std::vector<std::string> warnings;

  bool hardware_suspect = false;     ///< A GPU is missing or off the bus, however briefly.
  std::optional<Problem> alarm;      ///< The problem, once it has lasted for the grace period.
  std::optional<Problem> condition;  ///< The same, but a driver's problem must have lasted for the hold too.

  bool operator==(const Health&) const = default;
};

/// What must be remembered to judge a node's health. It outlasts holds and restarts.
struct HealthMemory {
  /// A fault that is named only once it has lasted.
  struct Fault {
    Problem problem;
    WallTime since;

    bool operator==(const Fault&) const = default;
  };

  /// The most GPUs that the node has had at one time, as the hardware ID of each address.
  std::map<std::string, std::string> gpus;
  bool gpus_are_integrated = false;
  std::set<std::string> had_driver;     ///< These are hardware IDs.
  std::map<std::string, Fault> faults;  ///< The key is an address.
  std::optional<WallTime> hardware_trouble_since;
  std::optional<WallTime> driver_trouble_since;
  std::optional<Problem> announced;  ///< The problem for which an Event has been posted.

  bool operator==(const HealthMemory&) const = default;
};

struct HealthConfig {
  std::map<std::string, std::int64_t> expect;  ///< How many GPUs a node should have, by their model.
  Duration grace = std::chrono::minutes(1);
  bool condition = false;
  std::string taint;  ///< The taint's key, or empty for no taint.

  bool marksNode() const { return condition || !taint.empty(); }
};

}  // namespace labeller
