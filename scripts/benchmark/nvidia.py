"""Labelling eight H100 through the stand-in NVML, beside GPU Feature Discovery (GFD)."""

import ctypes
import os
import shutil
import subprocess
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path
from typing import Optional

from benchmark.cost import compare
from benchmark.measure import print_table
from rig import nvml

CLONE_NEWNS = 0x20000
EXPECTED = {"nvidia.com/gpu.count=8", "nvidia.com/gpu.memory=81559"}  # Only NVML gives the memory.


def show_as_sys(root: Path) -> None:
    """Changes /sys for this process and its children only, so that mounting is no part of what is measured."""
    if ctypes.CDLL(None).unshare(CLONE_NEWNS) != 0:
        raise PermissionError("--gfd needs root, to show GFD the constructed host as /sys")
    subprocess.run(["mount", "--make-rprivate", "/"], check=True)
    subprocess.run(["mount", "--bind", root / "sys", "/sys"], check=True)


def check(name: str, labels: str) -> None:
    if missing := EXPECTED - set(labels.split()):
        raise RuntimeError(f"{name} did not give {', '.join(sorted(missing))}")


def stand_in_library(folder: Path) -> Path:
    library = folder / "libnvidia-ml.so.1"
    library.symlink_to(Path(shutil.which("gpu-labeller") or "gpu-labeller").with_name("libnvidia-ml.so").resolve())
    return library


def gfd_command(program: Path, root: Path, output: Path) -> list[str]:
    return [str(program), "--oneshot", "--no-timestamp", "--use-node-feature-api=false", f"--output-file={output}",
            f"--machine-type-file={root}/sys/class/dmi/id/product_name"]


def measure(folder: Path, gfd: Optional[Path]) -> list[dict[str, object]]:
    root = nvml.build(folder / "h100", nvml.machine(*[nvml.h100()] * 8)).root
    library = stand_in_library(folder)
    os.environ["NVML_MACHINE"] = str(root.with_suffix(".json"))
    commands = {"gpu-labeller": ["gpu-labeller", "labels", "--sets=nvidia", f"--root={root}", f"--nvml={library}"]}
    check("gpu-labeller", subprocess.check_output(commands["gpu-labeller"], text=True))
    if gfd:
        show_as_sys(root)
        os.environ["LD_LIBRARY_PATH"] = str(folder)
        output = folder / "gfd.labels"
        commands["GFD"] = [*gfd_command(gfd, root, output), "--device-discovery-strategy=nvml"]
        subprocess.run(commands["GFD"], check=True)
        check("GFD", output.read_text())
    return compare(commands, 21)


def report(folder: Path, gfd: Optional[Path]) -> None:
    """Measures in another process, because that changes the environment and the mounts."""
    with ProcessPoolExecutor(1) as pool:
        print_table("Labelling eight H100 once, through the stand-in NVML", pool.submit(measure, folder, gfd).result())
