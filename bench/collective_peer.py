"""One rank of XGBoost's collective mode: collective_peer.py TRACKER SETTINGS TRAIN START.

TRACKER and SETTINGS are JSON objects, the second with Covey's names. All ranks wait until START on
time.monotonic(), so that starting Python is neither capped nor counted. Rank 0 then prints the
seconds of reading and training.
"""

import importlib
import json
import os
import sys
import time

import h5py

import peers


def main() -> None:
    tracker, settings, train, start = sys.argv[1:]
    xgboost = importlib.import_module("xgboost")
    importlib.import_module("pandas")
    xgboost.collective.init(**json.loads(tracker))
    rank, ranks = xgboost.collective.get_rank(), xgboost.collective.get_world_size()
    time.sleep(float(start) - time.monotonic())
    with h5py.File(train) as file:
        rows = len(file["y"])
        part = slice(rows * rank // ranks, rows * (rank + 1) // ranks)
        peers.xgboost(xgboost, json.loads(settings), 1, file["X"][part], file["y"][part])
    if rank == 0:
        print(time.monotonic() - float(start), flush=True)
    time.sleep(2)  # for the others' last messages
    os._exit(0)  # XGBoost's own shutdown fails when a signal of capped.py interrupts it


if __name__ == "__main__":
    main()
