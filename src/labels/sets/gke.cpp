// Gives the label on which GKE's GPU DaemonSets select, for clusters outside GKE.

#include <algorithm>
#include <array>

#include "labels/selection.h"
#include "labels/sets.h"

namespace labeller {
namespace gke_set {
namespace {

constexpr const char* kKey = "cloud.google.com/gke-accelerator";

struct Accelerator {
  std::string_view model;
  int vram_gib;  ///< 0 for any.
  std::string_view name;
};

// The names at cloud.google.com/compute/docs/gpus. Nothing on the card tells nvidia-h100-mega-80gb apart.
constexpr auto kAccelerators = std::to_array<Accelerator>({
    {"k80", 0, "nvidia-tesla-k80"},
    {"p4", 0, "nvidia-tesla-p4"},
    {"p100", 0, "nvidia-tesla-p100"},
    {"v100", 0, "nvidia-tesla-v100"},
    {"t4", 0, "nvidia-tesla-t4"},
    {"a100", 40, "nvidia-tesla-a100"},
    {"a100", 80, "nvidia-a100-80gb"},
    {"l4", 0, "nvidia-l4"},
    {"h100", 80, "nvidia-h100-80gb"},
    {"h200", 141, "nvidia-h200-141gb"},
    {"b200", 0, "nvidia-b200"},
    {"gb200", 0, "nvidia-gb200"},
    {"gb300", 0, "nvidia-gb300"},
    {"rtx-pro-6000", 0, "nvidia-rtx-pro-6000"},
});

Text acceleratorOf(const Device& gpu) {
  if (gpu.identity.is_virtual.is(true)) return Text::unknown("a vGPU is not one of GKE's accelerators");
  if (!gpu.identity.model.known()) return gpu.identity.model;
  const auto* found = std::ranges::find_if(kAccelerators, [&](const Accelerator& candidate) {
    return candidate.model == *gpu.identity.model &&
           (candidate.vram_gib == 0 || toGiB(gpu.capacity.nominal_vram_mib).is(candidate.vram_gib));
  });
  if (found == kAccelerators.end())
    return Text::unknown("GKE has no name for this " + *gpu.identity.model, "set it by a rule");
  return {std::string(found->name), gpu.identity.model.origin, gpu.identity.model.note()};
}

LabelResult labelGke(const LabelInput& input) {
  const Inventory& inventory = input.inventory;
  LabelResult out;
  const Devices gpus = ofVendor(inventory, Vendor::Nvidia);
  out.add(kKey, gpus.empty() ? Text::unknown("this host has no NVIDIA GPU") : agreed(gpus, acceleratorOf));
  return out;
}

}  // namespace
}  // namespace gke_set

LabelSet gkeSet() { return {"gke", {{gke_set::kKey}}, gke_set::labelGke}; }

}  // namespace labeller
