"""What each labeller says of the same hosts. The README's table comes from this."""

import json
import os
import subprocess
from functools import partial
from pathlib import Path
from typing import Callable, Optional

from benchmark.measure import AMD_FLAGS, as_sys, print_table
from benchmark.nvidia import gfd_command, stand_in_library
from rig import nvml
from rig.api import wait_for
from rig.cluster import Cluster, spawn
from rig.tree import MI210, MI300X, AmdCard, Tree

# Of each program's labels, those that name a GPU or its memory.
TELLING = ("io/model", "io/vram-gib", "gpu.product", "gpu.memory", "gpu.vram", "pci-")
T4 = nvml.h100(name="Tesla T4", pci={"device_id": "1eb8"}, memory_total_bytes=15360 << 20,
               compute_capability={"major": 7, "minor": 5})
Labeller = Callable[[Path], dict[str, str]]  # Raises CalledProcessError if the program gives up.


def amd_host(root: Path, *cards: AmdCard, denied: bool = False) -> Path:
    """Also has the links by which AMD's labeller finds a card."""
    tree = Tree(root)
    for index, card in enumerate(cards):
        path = tree.amd(card, denied=denied)
        tree.write(f"{path}/numa_node", 0)
        tree.write(f"{path}/drm/card{index}/dev", f"226:{index}")
        for link in (f"sys/class/drm/card{index}/device", f"sys/module/amdgpu/drivers/pci:amdgpu/{Path(path).name}"):
            (tree.folder / link).parent.mkdir(parents=True, exist_ok=True)
            (tree.folder / link).symlink_to(os.path.relpath(path, Path(link).parent))
    return tree.publish()


def bare_host(root: Path, *card: str) -> Path:
    tree = Tree(root)
    tree.pci(*card)
    return tree.publish()


def hosts(folder: Path) -> dict[str, Path]:
    return {
        "An AMD MI300X": amd_host(folder / "amd", MI300X),
        "An NVIDIA H100": nvml.build(folder / "nvidia", nvml.machine(nvml.h100())).root,
        "An Intel Arc B580": bare_host(folder / "intel", "8086", "e20b", "0300", "xe"),
        "An H100 with no driver": bare_host(folder / "driverless", "10de", "2330", "0302"),
        "An MI300X, seen from an unprivileged pod": amd_host(folder / "denied", MI300X, denied=True),
        "An MI300X and an MI210": amd_host(folder / "two-amd", MI300X, MI210),
        "An H100 and a T4": nvml.build(folder / "two-nvidia", nvml.machine(nvml.h100(), T4)).root,
    }


def output(root: Path, command: list[str]) -> str:
    """Only a host with NVIDIA's driver has the stand-in NVML."""
    answers = root.with_suffix(".json")
    driver = {"NVML_MACHINE": str(answers), "LD_LIBRARY_PATH": str(root.parent)} if answers.exists() else {}
    return subprocess.run(command, env={**os.environ, **driver}, check=True, capture_output=True, text=True).stdout


def pairs(text: str) -> dict[str, str]:
    return dict(line.split("=", 1) for line in text.splitlines())


def ask_ours(root: Path) -> dict[str, str]:
    return pairs(output(root, ["gpu-labeller", "labels", f"--root={root}"]))


def ask_nfd(program: Path, root: Path) -> dict[str, str]:
    return dict(json.loads(output(root, as_sys(root, [str(program), "export", "labels"]))))


def ask_gfd(program: Path, root: Path) -> dict[str, str]:
    output(root, as_sys(root, gfd_command(program, root, root.with_suffix(".labels"))))
    return pairs(root.with_suffix(".labels").read_text())


def ask_amd(cluster: Cluster, program: Path, root: Path) -> dict[str, str]:
    """AMD's labeller has no output but the Node. It always writes the key that is awaited here."""
    name = os.urandom(4).hex()
    cluster.api.create_node(name)
    process = spawn(as_sys(root, [str(program), *AMD_FLAGS, "-product-name", "-driver-version"]),
                    cluster.folder / "peer.log", {**os.environ, "KUBECONFIG": str(cluster.admin), "DS_NODE_NAME": name})

    def labels() -> dict[str, str]:
        return dict(cluster.api.node(name)["metadata"]["labels"])
    wait_for(lambda: process.poll() is not None or "amd.com/gpu.driver-version" in labels())
    if process.returncode is not None:
        raise subprocess.CalledProcessError(process.returncode, program)
    process.kill()
    process.wait()
    return {key: value for key, value in labels().items() if not key.startswith("beta.")}


def answer(labeller: Labeller, root: Path) -> str:
    try:
        labels = labeller(root)
    except subprocess.CalledProcessError as error:
        return f"exits with {error.returncode}"
    return " ".join(f"{key.split('/')[-1]}={value}" for key, value in sorted(labels.items())
                    if any(part in key for part in TELLING)) or "nothing"


def report(folder: Path, amd: Optional[Path], gfd: Optional[Path], nfd: Optional[Path]) -> None:
    """Each program is asked twenty times, so that an answer that varies shows."""
    stand_in_library(folder)
    with Cluster(folder) as cluster:
        labellers: dict[str, Labeller] = {"gpu-labeller": ask_ours}
        if amd:
            labellers["AMD's labeller"] = partial(ask_amd, cluster, amd)
        if gfd:
            labellers["GFD"] = partial(ask_gfd, gfd)
        if nfd:
            labellers["NFD"] = partial(ask_nfd, nfd)
        print_table("What each program says", [
            {"Host": host, **{name: ", or ".join(sorted({answer(labeller, root) for _ in range(20)}))
                              for name, labeller in labellers.items()}} for host, root in hosts(folder).items()])
