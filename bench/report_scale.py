#!/usr/bin/env python3
"""Times `covey report` on generated traces of up to 100,000 ranks and 10 million spans.

Each trace has a slow rank, node and switch, and a frozen rank. Beside the command on all cores
stand one thread, and reading the file once. Exits with status 1 if the findings are not exactly
those, if threads change the page, or if a target is missed. First run
`make covey tests/support/make-trace`.
"""

import argparse
import json
import os
import sys
import tempfile
from dataclasses import dataclass
from pathlib import Path

from measure import Finished, run

RANKS = (12_500, 25_000, 50_000, 100_000)
SHAPE = ("per-node=32", "per-switch=16", "per-group=8")
FAULTS = ("slow=777,1,4,12", "slow=3200,32,3,0", "transfer=5120,512,12,0", "frozen=9001,1,1,30")
TRUTH = {("slow_rank", "n24"), ("slow_node", "n100"), ("slow_switch", "s10"),
         ("frozen_rank", "n281")}
MOST_SECONDS_PER_SPAN, MOST_BYTES, MOST_PAGE_BYTES = 4.9e-7, 1e9, 5e6
MOST_GROWTH = 1.25  # of the time for a span, from the smallest trace to the largest


@dataclass(frozen=True)
class Result:
    spans: int
    seconds: float
    one_thread_seconds: float
    reading_seconds: float
    peak_bytes: float
    page_bytes: int
    is_right: bool

    @property
    def meets_targets(self) -> bool:
        return (self.is_right and self.seconds <= MOST_SECONDS_PER_SPAN * self.spans
                and self.peak_bytes <= MOST_BYTES and self.page_bytes < MOST_PAGE_BYTES)


def median_run(repeats: int, *command: object) -> Finished:
    runs = [run(*command) for _ in range(repeats)]
    return sorted(runs, key=lambda finished: finished.seconds)[repeats // 2]


def measure(arguments: argparse.Namespace, folder: Path, ranks: int) -> Result:
    build, repeats = arguments.build.resolve(), arguments.repeats
    trace, page, lone_page = (folder / name for name in ("job.trace.h5", "all.html", "one.html"))
    made = run(build / "tests/support/make-trace", trace, f"ranks={ranks}",
               f"spans={arguments.spans}", f"rounds={arguments.rounds:d}",
               f"per-turn={2 if arguments.interleaved else 0}", *SHAPE, *FAULTS)
    os.sync()  # or writing the trace out would compete with the runs
    reading = median_run(repeats, "dd", f"if={trace}", "of=/dev/null", "bs=256K", "status=none")
    report = (build / "covey", "report", trace, "--json", "-o")
    alone = median_run(repeats, *report, lone_page, "--threads", 1)
    shared = median_run(repeats, *report, page)
    found = [(one["kind"], one["location"]) for one in json.loads(shared.output)["findings"]]
    is_right = sorted(found) == sorted(TRUTH) and page.read_bytes() == lone_page.read_bytes()
    return Result(int(made.output), shared.seconds, alone.seconds, reading.seconds,
                  shared.peak_megabytes * 2**20, page.stat().st_size, is_right)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("build", type=Path, help="the folder in which Covey was built")
    parser.add_argument("--rounds", action="store_true", help="a job in rounds, not a pool")
    parser.add_argument("--interleaved", action="store_true",
                        help="ranks add their spans in turns, as in Covey's own jobs")
    parser.add_argument("--spans", type=int, default=102,
                        help="of a healthy rank (102, so that the faults leave 100 on average)")
    parser.add_argument("--repeats", type=int, default=3, help="runs to take the median of (3)")
    arguments = parser.parse_args()

    print("| Ranks | Spans | All cores | One thread | Reading | Peak memory | Page | Findings |\n"
          "|---|---|---|---|---|---|---|---|")
    results = []
    for ranks in RANKS:
        with tempfile.TemporaryDirectory() as folder:
            one = measure(arguments, Path(folder), ranks)
        print(f"| {ranks:,} | {one.spans:,} | {one.seconds:.2f} s | {one.one_thread_seconds:.2f} s "
              f"| {one.reading_seconds:.2f} s | {one.peak_bytes / 1e6:.0f} MB "
              f"| {one.page_bytes / 1e6:.2f} MB | {'right' if one.is_right else 'WRONG'} |",
              flush=True)
        results.append(one)
    first, last = results[0], results[-1]
    growth = (last.seconds / last.spans) / (first.seconds / first.spans)
    print(f"\nA span of the largest trace takes {growth:.2f} times as long as one of the smallest.")
    return int(growth > MOST_GROWTH or not all(one.meets_targets for one in results))


if __name__ == "__main__":
    sys.exit(main())
