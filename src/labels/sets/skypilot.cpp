// Gives the label by which SkyPilot finds GPUs, spelled as sky/provision/kubernetes/utils.py and its own labelling job
// spell it in github.com/skypilot-org/skypilot.

#include <algorithm>
#include <array>

#include "base/text.h"
#include "labels/selection.h"
#include "labels/sets.h"

namespace labeller {
namespace skypilot_set {
namespace {

constexpr const char* kKey = "skypilot.co/accelerator";

struct Exception {
  std::string_view model;
  int min_vram_gib;
  std::string_view name;
};

constexpr auto kExceptions = std::to_array<Exception>({
    {"a100", 80, "a100-80gb"},
    {"v100", 32, "v100-32gb"},
    {"h100-nvl", 0, "h100"},
    {"h200-nvl", 0, "h200"},
    {"rtx-a4000", 0, "a4000"},
    {"rtx-a5000", 0, "a5000"},
    {"rtx-a6000", 0, "a6000"},
});

Text acceleratorOf(const Device& gpu) {
  const Identity& identity = gpu.identity;
  const Number gib = toGiB(gpu.capacity.nominal_vram_mib);
  if (identity.is_virtual.is(true) && !gpu.capacity.compute_units.known()) {
    return Text::unknown("a pod gets only a slice of this GPU, which SkyPilot would take for the whole",
                         "set it by a rule");
  }
  // SkyPilot keeps tasks that need no GPU off every Node with this key, which would be wrong for a desktop's iGPU.
  if (identity.integrated.is(true) && gpu.vendor != Vendor::Nvidia && !gpu.pci.value_or(PciIds()).isAccelerator()) {
    return Text::unknown("the GPU is integrated", "set it by a rule");
  }
  return identity.model.map([&](std::string model) {
    const auto* exception = std::ranges::find(kExceptions, model, &Exception::model);
    if (exception != kExceptions.end() && gib.value.value_or(0) >= exception->min_vram_gib)
      return std::string(exception->name);
    if (model.starts_with("rtx-")) model.erase(3, 1);
    return lower(model);
  });
}

LabelResult labelSkyPilot(const LabelInput& input) {
  LabelResult out;
  const Devices gpus = primaryGpus(input.inventory);
  out.add(kKey, gpus.empty() ? Text::unknown("this host has no GPU") : agreed(gpus, acceleratorOf));
  return out;
}

}  // namespace
}  // namespace skypilot_set

LabelSet skyPilotSet() { return {"skypilot", {{skypilot_set::kKey}}, skypilot_set::labelSkyPilot}; }

}  // namespace labeller
