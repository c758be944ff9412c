"""measure.py REPORT TIMEOUT COMMAND...: runs the command, and writes its seconds and peak bytes to REPORT.

Linux counts a parent's memory toward its child's peak. So the command is started from this small
process, and not from the harness.
"""

import os
import signal
import sys
import time

SAMPLE_SECONDS = 0.1


def read(path: str) -> str:
    with open(path) as file:  # noqa: PTH123 (importing pathlib would make this process larger)
        return file.read()


def tree(pid: int) -> dict[int, int]:
    """The resident bytes of a process and of each of its descendants."""
    sizes = {}
    try:
        sizes[pid] = int(read(f"/proc/{pid}/statm").split()[1]) * os.sysconf("SC_PAGESIZE")
        for child in read(f"/proc/{pid}/task/{pid}/children").split():
            sizes |= tree(int(child))
    except OSError:
        pass  # It has just ended.
    return sizes


def main() -> int:
    report, timeout, *command = sys.argv[1:]
    peak = 0
    signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGCHLD])
    began = time.perf_counter()
    pid = os.posix_spawnp(command[0], command, os.environ, setsigmask=[])
    while not signal.sigtimedwait([signal.SIGCHLD], SAMPLE_SECONDS):
        sizes = tree(pid)
        peak = max(peak, sum(sizes.values()))
        if time.perf_counter() - began > float(timeout):
            for member in sizes:
                os.kill(member, signal.SIGKILL)
            sys.exit(f"not finished after {timeout} s")
    seconds = time.perf_counter() - began
    _, status, usage = os.wait4(pid, 0)
    if os.WIFSIGNALED(status):
        sys.exit(f"ended by {signal.Signals(os.WTERMSIG(status)).name}")
    with open(report, "w") as file:  # noqa: PTH123
        print(seconds, max(peak, usage.ru_maxrss * 1024), file=file)
    return os.WEXITSTATUS(status)


if __name__ == "__main__":
    sys.exit(main())
