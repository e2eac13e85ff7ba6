"""NVML through a stand-in library, and the keys of GPU Feature Discovery (GFD)."""

import json
import shutil
import subprocess
from pathlib import Path

import pytest
from nvidia_rig import LIBRARY, SEVEN
from rig import nvml
from rig.api import wait_for
from rig.nvml import h100, machine, mig_device
from support import (EXTERNAL, OWN, PROGRAM, REPO, History, Node, external_files, labels_of, needs_namespaces,
                     refusal, run, without_health, write)

FOUR_WAYS = {"timeSlicing": {"resources": [{"name": "nvidia.com/gpu", "replicas": 4}]}}


# Where GFD fails, picks a model at random or writes an illegal value, these labels are ours instead.
DIFFERENCES = {
    "a100-mig-denied-single": {"gpu.product": "NVIDIA-A100-SXM4-40GB-MIG-1g.5gb"},
    "a100-mig-mps": {"gpu.product": "NVIDIA-A100-SXM4-40GB-MIG-1g.5gb-SHARED", "mps.capable": None},
    "h100x8-one-lost": {"gpu.count": "8", "gpu.memory": "81559"},
    "mixed-models": {"gpu.count": "3", "gpu.product": None, "gpu.memory": None, "gpu.family": None,
                     "gpu.compute.major": None, "gpu.compute.minor": None},
    "rtx-pro-6000-mig-suffixes": {
        "mig-1g.24gb.gfx.product": "NVIDIA-RTX-PRO-6000-Blackwell-Server-Edition-MIG-1g.24gb.gfx-SH"},
    "t4-version-mismatch": {"gpu.product": "Tesla-T4", "gpu.memory": None},
}


@pytest.mark.external
@pytest.mark.parametrize("case", [path.name.split(".")[0] for path in external_files("gfd/*.nvml.json")])
def test_the_labels_are_those_of_the_real_gfd(rig, case):
    described = json.loads((EXTERNAL / f"gfd/{case}.nvml.json").read_text())
    settings = described["gfd_settings"]
    found = rig.labels(described, migStrategy=settings["mig_strategy"], sharing=settings["sharing"])
    lines = (EXTERNAL / f"gfd/{case}.gfd.labels").read_text().split()
    expected = {**dict(line.removeprefix("nvidia.com/").split("=") for line in lines), **DIFFERENCES.get(case, {})}
    assert {key: found.get(key) for key in expected} == expected
    assert not lines or {key for key in found if not key.startswith(OWN)} <= expected.keys()


def picked(labels, *keys):
    return [labels.get(key) for key in keys]


@pytest.mark.parametrize("procfs", [True, False], ids=["procfs", "procfs-hidden"])
def test_each_mig_strategy(rig, procfs):
    keys = "gpu.product", "gpu.count", "gpu.memory", "gpu.replicas", OWN + "vram-gib", OWN + "partitions"
    split = machine(h100(SEVEN), h100(SEVEN))
    assert picked(rig.labels(split, procfs), *keys) == ["NVIDIA-H100-80GB-HBM3", "2", "81559", "0", "10", "14"]
    assert picked(rig.labels(split, procfs, migStrategy="single"), *keys) == [
        "NVIDIA-H100-80GB-HBM3-MIG-1g.10gb", "14", "9984", "1", "10", "14"]

    unlike = machine(h100([mig_device(1, 3, 40448, 2, 1)] * 3 + [mig_device(13, 1, 9984, 7)]), h100())
    assert picked(rig.labels(unlike, procfs, migStrategy="single"), *keys) == [
        "NVIDIA-H100-80GB-HBM3-MIG-INVALID", "0", "0", "0", "10", "5"]
    assert picked(rig.labels(unlike, procfs, migStrategy="mixed"), "mig-1c.3g.40gb.count", "mig-1g.10gb.me.memory",
                  "gpu.replicas") == ["3", "9984", "1"]


def test_without_nvml_only_what_is_certain_is_given(rig):
    described = machine(h100([mig_device(1, 3, 40448), mig_device(5, 2, 20096, 1)]), h100())
    found = rig.labels(described, library="off", migStrategy="single")
    assert picked(found, OWN + "vram-gib", OWN + "partitions", "mig.capable") == ["20", "3", "true"]
    assert not {"gpu.product", "gpu.count", "gpu.memory", "gpu.replicas", "mps.capable"} & found.keys()
    found = rig.labels(machine(h100()), library="off", sharing=FOUR_WAYS)
    assert picked(found, "gpu.product", "gpu.replicas") == ["NVIDIA-H100-80GB-HBM3-SHARED", "4"]
    assert rig.sessions() == []


def test_a_card_that_the_catalogue_lacks_is_measured(rig):
    found = rig.labels(machine(h100(pci={"device_id": "7abc"}, memory_total_bytes=100 << 30)))
    assert picked(found, OWN + "vram-gib", OWN + "arch", OWN + "family") == ["100", "sm_90", "hopper"]


def test_a_vgpu_names_its_hosts_driver(rig):
    seen = {"class": "030000", "readable_config_bytes": 256, "vgpu_capability": {"version": "570.1", "branch": "r570"}}
    found = rig.labels(machine(h100(), sysfs={"dmi_product_name": "VM", "pci": {"0000:a0:00.0": seen}}))
    assert picked(found, "vgpu.present", "vgpu.host-driver-version", "vgpu.host-driver-branch", OWN + "virtual") == [
        "true", "570.1", "r570", "true"]


def fabric(state):
    return {"state": state, "cluster_uuid": "00112233-4455-6677-8899-aabbccddeeff", "clique_id": 7}


def test_a_fabric_shows_switches_that_are_not_on_pci(rig):
    assert OWN + "interconnect" not in rig.labels(machine(h100()))
    labels = rig.labels(machine(h100(fabric={**fabric("COMPLETED"), "cluster_uuid": "0" * 32})))
    assert labels[OWN + "interconnect"] == "nvswitch" and "gpu.clique" not in labels


def test_a_snapshot_replays_nvml(rig):
    rig.build(machine(h100(SEVEN, fabric=fabric("COMPLETED"))))
    flags = rig.flags(migStrategy="mixed")
    live = run("labels", *flags, env=rig.env).stdout
    assert "gpu.clique=00112233-4455-6677-8899-aabbccddeeff.7\n" in live
    snapshot = run("snapshot", *flags[:4], env=rig.env).stdout
    assert run("labels", *flags[4:], "--snapshot", "-", input=snapshot).stdout == live
    assert len(rig.sessions()) == 2
    assert "from: NVML" in run("explain", "gpu.memory", *flags, env=rig.env).stdout


@pytest.mark.parametrize("broken, words", [
    (machine(h100(), init={"error": "LIB_RM_VERSION_MISMATCH"}), "version mismatch"),
    (machine(h100(), init={"error": "NO_PERMISSION"}), "no permission"),
    (machine(h100(memory_total_bytes={"error": "CRASH"})), "killed by signal 6"),
    (machine(h100(fabric={"error": "HANG"})), "limit of 2s"),
    (machine(h100(handle={"error": "GPU_IS_LOST"})), "the GPU is lost"),
    (None, "No such file")], ids=lambda value: value if isinstance(value, str) else "")
def test_a_library_that_fails_is_named_and_every_label_of_the_hardware_stays(rig, node, broken, words):
    rig.build(machine(h100()))
    node.once(*rig.flags(), env=rig.env)
    labels = without_health(node.labels())
    nvml.answer(rig.root, broken)
    library = LIBRARY if broken else rig.folder / "absent.so"
    log = node.once(*rig.flags(library=library, timeout="2s"), env=rig.env).stderr
    assert words in log and library.name in log
    assert without_health(node.labels()) == labels and labels["nvidia.com/gpu.memory"] == "81559"
    assert (node.labels()[OWN + "ready-count"] == "0") == (words == "version mismatch")
    assert not [pid for pid in rig.sessions() if Path(f"/proc/{pid}").exists()]


def test_the_daemon_asks_only_when_something_has_changed(rig, node, start):
    tree = rig.build(machine(h100()))
    daemon = start(*node.flags, *rig.flags(migStrategy="single"), env=rig.env)
    node.gets("nvidia.com/gpu.memory", "81559")
    history = History(node)
    for _ in range(5):
        daemon.scans_again()
    assert len(rig.sessions()) == 1

    # The label that the daemon puts back shows that its watch has delivered this change.
    node.label({"nvidia.com/mig.config.state": "pending", OWN + "present": None})
    node.gets(OWN + "present", "true")
    nvml.answer(rig.root, machine(h100(SEVEN)))
    nvml.write_mig_layout(tree, machine(h100(SEVEN)))
    daemon.scans_again()
    assert (len(rig.sessions()), node.labels().get(OWN + "partitions")) == (1, None)
    node.label({"nvidia.com/mig.config.state": "success"})
    node.gets("nvidia.com/gpu.count", "7")

    rig.build(machine(h100()))
    node.gets("nvidia.com/gpu.count", "1")
    assert history.values("nvidia.com/gpu.count") == ["1", "7", "1"]
    assert history.values("nvidia.com/cuda.runtime.major") == ["12"]
    assert (node.labels()[OWN + "vram-gib"], "GPULost" in node.events()) == ("80", False)


def test_the_daemon_asks_again_after_a_failure_and_while_a_fabric_joins(rig, node, start):
    rig.build(machine(h100(), init={"error": "DRIVER_NOT_LOADED"}))
    start(*node.flags, *rig.flags(), env=rig.env).says("the driver is not loaded")
    nvml.answer(rig.root, machine(h100(fabric=fabric("IN_PROGRESS"))))
    node.gets("nvidia.com/gpu.memory", "81559")
    nvml.answer(rig.root, machine(h100(fabric=fabric("COMPLETED"))))
    node.gets("nvidia.com/gpu.clique", "00112233-4455-6677-8899-aabbccddeeff.7")


def test_the_plugins_config_is_chosen_per_node_and_followed(rig, cluster, start):
    folder = rig.folder / "configs"
    folder.mkdir()
    write(folder / "default", "version: v1\n")
    write(folder / "shared", {"version": "v1", "flags": {"migStrategy": "mixed"}, "sharing": FOUR_WAYS})
    rig.build(machine(h100()))
    node = Node(cluster, {"nvidia.com/device-plugin.config": "shared"})
    history = History(node)
    daemon = start(*node.flags, *rig.flags(pluginConfig=str(folder)), env=rig.env)
    node.gets("nvidia.com/mig.strategy", "mixed")
    write(folder / "shared", "sharing:\n  mps:\n    resources: [{name: gpu, replicas: 1}]\n")
    daemon.says("shared:3: 'replicas' must be")
    node.label({"nvidia.com/device-plugin.config": "absent"})
    daemon.says("configs/absent")
    node.label({"nvidia.com/device-plugin.config": None})
    node.gets("nvidia.com/gpu.replicas", "1")
    assert history.values("nvidia.com/gpu.replicas") == [None, "4", "1"]


def test_a_bad_plugin_config_leaves_the_labels_that_it_finds(rig, cluster):
    theirs = {"nvidia.com/gpu.product": "NVIDIA-H100-80GB-HBM3-SHARED", "nvidia.com/gpu.replicas": "4"}
    node = Node(cluster, theirs)
    rig.build(machine(h100()))
    assert "nowhere" in node.once(*rig.flags(pluginConfig="/nowhere"), "--adopt", env=rig.env).stderr
    assert theirs.items() <= node.labels().items()


def test_a_released_set_stays_for_another_instance(rig, node):
    rig.build(machine(h100()))
    node.once("--sets", "gpu,nvidia", "--root", rig.root)
    labels = node.labels()
    node.once("--config", write(rig.folder / "main", "release: [nvidia]"), "--root", rig.root)
    run("clean", *node.flags)
    assert node.labels() == {key: value for key, value in labels.items() if key.startswith("nvidia.com/")}


def test_a_driver_root_is_searched_for_the_library(rig):
    (rig.folder / "driver/usr/lib64").mkdir(parents=True)
    (rig.folder / "driver/usr/lib64/libnvidia-ml.so.1").symlink_to(LIBRARY)
    assert rig.labels(machine(h100()), library=rig.folder / "driver")["gpu.memory"] == "81559"


def test_an_absolute_link_in_a_driver_root_stays_inside_it(rig):
    folder = rig.folder / "driver/usr/lib"
    (folder / "nvidia/current").mkdir(parents=True)
    shutil.copy(LIBRARY, folder / "nvidia/current/libnvidia-ml.so.1")
    (folder / "libnvidia-ml.so.1").symlink_to("/usr/lib/nvidia/current/libnvidia-ml.so.1")
    assert rig.labels(machine(h100()), library=rig.folder / "driver")["gpu.memory"] == "81559"


def test_a_library_that_starts_slowly_is_waited_for(rig):
    assert rig.labels(machine(h100(), start_seconds=11))["gpu.memory"] == "81559"
    assert "waiting up to 1m for NVML" in rig.warnings


def test_a_slice_is_labelled_with_what_it_holds_and_never_with_its_cards_size(rig):
    b200 = {"pci": {"device_id": "2901"}, "memory_total_bytes": 183359 << 20}
    split = machine(h100([mig_device(7, 1, 20992)], **b200))
    assert rig.labels(split)[OWN + "vram-gib"] == "21"
    assert OWN + "vram-gib" not in rig.labels(split, library="off")
    masked = rig.labels(machine(h100(SEVEN)), procfs=False, library="off")
    assert (OWN + "vram-gib" in masked, masked[OWN + "card-vram-gib"]) == (False, "80")
    assert picked(rig.labels(machine(h100([]))), OWN + "partitions", OWN + "ready-count") == ["0", "0"]


def test_a_mig_devices_name_gives_its_suffix_without_privilege(rig):
    instance = {**mig_device(13, 1, 9984, 7), "name": "NVIDIA H100 80GB HBM3 MIG 1g.10gb+me"}
    found = rig.labels(machine(h100([instance]), unprivileged=True), migStrategy="single")
    assert (found["gpu.product"], rig.warnings) == ("NVIDIA-H100-80GB-HBM3-MIG-1g.10gb.me", "")


def test_a_lost_gpu_that_the_catalogue_lacks_costs_no_size(rig):
    unknown = {"pci": {"device_id": "7abc"}}
    found = rig.labels(machine(h100(**unknown), h100(**unknown, handle={"error": "GPU_IS_LOST"})))
    assert picked(found, OWN + "vram-gib", OWN + "arch") == ["80", "sm_90"]


@needs_namespaces
def test_a_library_leaves_no_zombie_and_no_bare_text(rig, node, start):
    rig.build(machine(h100(), forks=True, prints="a complaint\n"))
    daemon = start(*node.flags, *rig.flags(), "--log-format=json", env=rig.env, program="unshare",
                   command=("-rpf", "--kill-child", PROGRAM, "run"))
    daemon.says("a complaint")
    first, = Path(f"/proc/{daemon.process.pid}/task/{daemon.process.pid}/children").read_text().split()
    wait_for(lambda: not any(file.read_text() for file in Path(f"/proc/{first}/task").glob("*/children")))
    assert all(json.loads(line)["message"] for line in daemon.log().splitlines())


def test_a_mistyped_strategy_is_refused(rig):
    assert "did you mean 'single'" in refusal("config", *rig.flags(migStrategy="singel"))


def test_our_structs_are_nvidias():
    headers = list((REPO / "build/tools").glob("nvml/targets/*/include"))
    if not headers:
        pytest.skip("scripts/tools installs NVIDIA's header only where micromamba is installed")
    subprocess.run(["g++", "-std=c++20", "-fsyntax-only", f"-I{REPO}", f"-I{headers[0]}",
                    REPO / "test/abi/nvml_layout.cpp"], check=True)


@pytest.mark.parametrize("release, kernel, expected", [
    ('NAME="Ubuntu"\r\nVERSION_ID="22.04"\r\nID=ubuntu\r\nID_LIKE=debian', "5.15.0-105-generic",
     {"ID": "ubuntu", "VERSION_ID": "22.04", "VERSION_ID.major": "22", "VERSION_ID.minor": "04",
      "full": "5.15.0-105-generic", "major": "5", "minor": "15", "revision": "0"}),
    ("ID='talos'\nVERSION_ID=v1.9.1", "6.6.87.2+rt+", {"ID": "talos", "VERSION_ID": "v1.9.1", "full": "6.6.87.2_rt"})])
def test_the_system_set_is_nfds_on_a_node_without_gpus(host, release, kernel, expected):
    tree = host()
    tree.write("usr/lib/os-release", release)
    (tree.folder / "etc").mkdir()
    (tree.folder / "etc/os-release").symlink_to("/usr/lib/os-release")
    tree.write("proc/sys/kernel/osrelease", kernel)
    tree.pci("15b3", "1021", "0207")
    prefix = "feature.node.kubernetes.io/"
    assert labels_of("--sets", "system", "--root", tree.root) == {prefix + "pci-15b3.present": "true", **{
        prefix + ("system-os_release." if key[0].isupper() else "kernel-version.") + key: value
        for key, value in expected.items()}}


def test_the_system_set_does_not_lapse(node, host):
    tree = host()
    tree.write("etc/os-release", "ID=rocky\nVERSION_ID=9.4")
    tree.pci("15b3", "1021", "0200")
    node.once("--sets", "system", "--root", tree.root)
    labels = node.labels()
    node.once("--sets", "system", "--root", host().root)
    assert node.labels() == labels
    node.once("--sets", "system", "--root", host().root, "--hold", "0")
    assert "feature.node.kubernetes.io/pci-15b3.present" not in node.labels()


def test_a_takeover_keeps_gfds_values_while_nvml_fails(rig, node):
    theirs = {"nvidia.com/gpu.count": "7", "nvidia.com/gpu.product": "NVIDIA-H100-80GB-HBM3-MIG-1g.10gb"}
    node.label(theirs)
    rig.build(machine(h100(SEVEN)), procfs=False)
    node.once(*rig.flags(library=write(rig.folder / "broken.so", "x"), migStrategy="single"), "--adopt", env=rig.env)
    assert theirs.items() <= node.labels().items()


def test_a_new_layout_in_procfs_outweighs_what_a_failing_nvml_last_said(rig, node):
    rig.build(machine(h100([mig_device(1, 3, 40448), mig_device(2, 3, 40448, 1)])))
    node.once(*rig.flags(), env=rig.env)
    assert node.labels()[OWN + "vram-gib"] == "40"
    rig.build(machine(h100(SEVEN)))
    node.once(*rig.flags(library=write(rig.folder / "broken.so", "x")), env=rig.env)
    assert picked(node.labels(), OWN + "vram-gib", OWN + "partitions") == ["10", "7"]


@pytest.mark.parametrize("library", [LIBRARY, "off"], ids=["nvml", "procfs"])
def test_mig_instances_that_are_made_anew_one_by_one_change_no_label(rig, node, library):
    seen = []
    for count in (7, 3, 0, 1, 7):
        node.label({"nvidia.com/mig.config.state": "success" if count == 7 else "pending"})
        rig.build(machine(h100(SEVEN[:count])))
        node.once(*rig.flags(library=library, migStrategy="single"), env=rig.env)
        seen.append({**node.labels(), "nvidia.com/mig.config.state": ""})
    assert seen == [seen[0]] * 5 and seen[0][OWN + "partitions"] == "7"


@pytest.mark.parametrize("library", [LIBRARY, "off"], ids=["nvml", "procfs"])
def test_the_first_mig_layout_shows_only_when_it_is_complete(rig, node, library):
    seen = []
    for count, state in ((0, "success"), (3, "pending"), (7, "pending"), (7, "success")):
        node.label({"nvidia.com/mig.config.state": state})
        rig.build(machine(h100(SEVEN[:count]) if count else h100()))
        node.once(*rig.flags(library=library), env=rig.env)
        seen.append(picked(node.labels(), OWN + "vram-gib", OWN + "partitions"))
    assert seen == [["80", None]] * 3 + [["10", "7"]]
