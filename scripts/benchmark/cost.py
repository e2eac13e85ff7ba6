"""The time and memory of a command that runs to its end, with those of its children."""

import ctypes
import os
import resource
import signal
import statistics
import subprocess
import time
from pathlib import Path

from benchmark.measure import memory_mib

PTRACE_TRACEME, PTRACE_CONT, PTRACE_SETOPTIONS = 0, 7, 0x4200
PTRACE_EVENT_EXIT = 6
# These options follow fork, vfork, clone and exec, stop each thread as it exits, and kill it if the tracer dies.
PTRACE_OPTIONS = 0x2 | 0x4 | 0x8 | 0x10 | 0x40 | 0x100000
WAIT_FOR_THREADS_TOO = 0x40000000


def seconds(command: list[str]) -> tuple[float, float]:
    """Gives the wall time and the CPU time."""
    def cpu() -> float:
        usage = resource.getrusage(resource.RUSAGE_CHILDREN)
        return usage.ru_utime + usage.ru_stime
    start, used = time.perf_counter(), cpu()
    subprocess.run(command, check=True, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
    return time.perf_counter() - start, cpu() - used


def process_of(thread: int) -> int:
    return int(Path(f"/proc/{thread}/status").read_text().split("\nTgid:")[1].split()[0])


def peaks_mib(command: list[str]) -> list[float]:
    """Gives the peak RSS of each process, read as it exits.

    getrusage() would give only the largest of them, and would count this interpreter's memory from before the exec.
    """
    ptrace = ctypes.CDLL(None).ptrace
    ptrace.argtypes = [ctypes.c_long] * 4
    process = subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL,
                               preexec_fn=lambda: ptrace(PTRACE_TRACEME, 0, 0, 0))
    if not os.WIFSTOPPED(os.waitpid(process.pid, 0)[1]):
        raise RuntimeError("measuring peak RSS needs ptrace, which this system refuses")
    ptrace(PTRACE_SETOPTIONS, process.pid, 0, PTRACE_OPTIONS)
    ptrace(PTRACE_CONT, process.pid, 0, 0)
    peaks: dict[int, float] = {}
    while process.returncode is None:
        thread, status = os.waitpid(-1, WAIT_FOR_THREADS_TOO)
        if os.WIFSTOPPED(status):
            if status >> 16 == PTRACE_EVENT_EXIT:
                peaks[process_of(thread)] = memory_mib(thread, "VmHWM")
            stop = os.WSTOPSIG(status)
            ptrace(PTRACE_CONT, thread, 0, 0 if stop in (signal.SIGTRAP, signal.SIGSTOP) else stop)
        elif thread == process.pid:
            process.returncode = os.waitstatus_to_exitcode(status)
    if process.returncode != 0:
        raise subprocess.CalledProcessError(process.returncode, command)
    return list(peaks.values())


def compare(commands: dict[str, list[str]], turns: int) -> list[dict[str, object]]:
    """Gives a row of medians for each command. Memory has a run of its own, because tracing costs time."""
    peaks = {name: peaks_mib(command) for name, command in commands.items()}
    times = [{name: seconds(command) for name, command in commands.items()} for _ in range(turns)]
    return [{"Program": name, "Time, s": statistics.median(turn[name][0] for turn in times),
             "CPU, s": statistics.median(turn[name][1] for turn in times), "Processes": len(peaks[name]),
             "Sum of their peak RSS, MiB": f"{sum(peaks[name]):.1f}", "Largest, MiB": f"{max(peaks[name]):.1f}"}
            for name in commands]
