#!/usr/bin/env python3
"""Runs one MPI rank at a set share of a core, so that ranks on one machine act as separate nodes.

    mpiexec -n 6 capped.py 0.25,2=0.025 PROGRAM...      rank 2 is ten times slower than the others
    mpiexec -n 4 capped.py 0.4,3=freeze@5 PROGRAM...    rank 3 stops for good after 5 seconds
    mpiexec -n 6 capped.py --roam 0.025 --every 2 0.25 PROGRAM...
                                                        every 2 seconds another rank is the slow one

The program is stopped and continued with signals, so it needs no changes. The shares should add up
to less than the machine's cores, or the time that a slow rank leaves speeds up the others.
"""
import argparse
import ctypes
import math
import os
import random
import select
import signal
import sys
import time
from dataclasses import dataclass

BURST = 0.004  # seconds that a rank runs between looks at its CPU time
LONGEST_REST = 0.05  # a change of share takes effect within this
PR_SET_PDEATHSIG = 1
SYS_PIDFD_OPEN = 434  # conda's Python is built without os.pidfd_open
LIBC = ctypes.CDLL(None)


@dataclass
class Roaming:
    """A slow spell that moves between ranks. All ranks draw the same victims from the seed, and
    change over together, since they share the monotonic clock."""

    share: float
    every: float
    seed: int
    candidates: range
    origin: float
    spell: int = -1
    victim: int = -1

    def slow_rank(self, now: float) -> int:
        spell = int((now - self.origin) / self.every)
        if spell != self.spell:
            self.spell = spell
            self.victim = random.Random(f"{self.seed}/{spell}").choice(self.candidates)
        return self.victim


@dataclass
class Schedule:
    """The share of a core that this rank has at each moment."""

    rank: int
    share: float
    capped_from: float
    frozen_from: float
    roaming: Roaming | None

    def share_at(self, now: float) -> float:
        """Infinite while the rank is not capped."""
        if now >= self.frozen_from:
            return 0
        slowed = self.roaming and self.roaming.slow_rank(now) == self.rank
        share = self.roaming.share if self.roaming and slowed else self.share
        return share if now >= self.capped_from and share < 1 else math.inf


def from_launcher(*names: str, default: int) -> int:
    return next((int(os.environ[name]) for name in names if name in os.environ), default)


def launcher_start() -> float:
    """When the parent, which started every rank here, began: a moment that they all agree on."""
    with open(f"/proc/{os.getppid()}/stat", encoding="utf-8") as stat:
        ticks_since_boot = int(stat.read().rpartition(")")[2].split()[19])
    age = time.clock_gettime(time.CLOCK_BOOTTIME) - ticks_since_boot / os.sysconf("SC_CLK_TCK")
    return time.monotonic() - age


def plan(arguments: argparse.Namespace) -> Schedule:
    rank = from_launcher("PMI_RANK", "OMPI_COMM_WORLD_RANK", "SLURM_PROCID", default=0)
    ranks = from_launcher("PMI_SIZE", "OMPI_COMM_WORLD_SIZE", "SLURM_NTASKS", default=1)
    usual, *exceptions = arguments.shares.split(",")
    settings = {int(key): value for key, value in (item.split("=") for item in exceptions)}
    if not set(settings) <= set(range(ranks)):
        raise ValueError(f"the ranks are 0 to {ranks - 1}")
    mine = settings.get(rank, usual)
    freezes = mine.startswith("freeze@")
    start = time.monotonic()
    roaming = None
    if arguments.roam is not None:
        candidates = range(0 if arguments.roam_root or ranks == 1 else 1, ranks)
        roaming = Roaming(arguments.roam, arguments.every, arguments.seed, candidates,
                          launcher_start())
    return Schedule(rank, float(usual if freezes else mine), start + arguments.after,
                    start + float(mine.removeprefix("freeze@")) if freezes else math.inf, roaming)


def start_program(command: list[str]) -> int:
    child = os.fork()
    if child == 0:
        LIBC.prctl(PR_SET_PDEATHSIG, signal.SIGKILL)  # or a stopped rank would outlive the job
        signal.signal(signal.SIGPIPE, signal.SIG_DFL)
        try:
            os.execvp(command[0], command)
        except OSError as error:
            print(f"capped.py: cannot run {command[0]}: {error.strerror}", file=sys.stderr)
            os._exit(127)
    return child


def govern(child: int, schedule: Schedule) -> None:
    """Returns when the child has ended. It runs in bursts, and rests until each is paid for."""
    cpu_clock = ctypes.c_int()
    LIBC.clock_getcpuclockid(child, ctypes.byref(cpu_clock))
    ending = select.poll()
    ending.register(LIBC.syscall(SYS_PIDFD_OPEN, child, 0))
    debt, running, pause = 0.0, True, 0.0
    last_look, last_used, share = time.monotonic(), 0.0, math.inf
    while not ending.poll(1000 * pause):
        now, used = time.monotonic(), time.clock_gettime(cpu_clock.value)
        if share < math.inf:  # an idle rank saves up one burst's allowance at most
            debt = max(debt + used - last_used - share * (now - last_look), -share * BURST)
        last_look, last_used, share = now, used, schedule.share_at(now)
        if share == math.inf:
            debt = 0
        if running != (share > 0 and debt <= 0):
            running = not running
            os.kill(child, signal.SIGCONT if running else signal.SIGSTOP)
        if share in (0, math.inf):
            pause = LONGEST_REST / 5
        else:
            pause = BURST if running else min(debt / share, LONGEST_REST)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__,
                                     formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--after", type=float, default=1.2, metavar="SECONDS",
                        help="leave this much of the start, which holds MPI_Init, uncapped (1.2)")
    parser.add_argument("--roam", type=float, metavar="SHARE",
                        help="the share of a slow rank that is drawn at random")
    parser.add_argument("--every", type=float, default=1.0, metavar="SECONDS",
                        help="how often it is drawn (1)")
    parser.add_argument("--seed", type=int, default=0, help="for the draws (0)")
    parser.add_argument("--roam-root", action="store_true", help="let rank 0 be drawn too")
    parser.add_argument("shares", help="SHARE[,RANK=SHARE|,RANK=freeze@SECONDS]...; 1 is no cap")
    parser.add_argument("command", nargs=argparse.REMAINDER)
    arguments = parser.parse_args()
    if not arguments.command or arguments.every <= 0:
        parser.error("give a program to run, and a positive time for --every")
    try:
        schedule = plan(arguments)
    except ValueError as error:
        parser.error(f"cannot use the shares {arguments.shares}: {error}")
    child = start_program(arguments.command)
    govern(child, schedule)
    status = os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])
    return status if status >= 0 else 128 - status


if __name__ == "__main__":
    sys.exit(main())
