"""Running Covey or a peer in a process of its own, and scoring what it predicts."""

import json
import subprocess
import sys
import tempfile
import time
from dataclasses import astuple, dataclass
from pathlib import Path

import numpy as np

from peers import Settings
from tables import Table, read, read_rows


@dataclass(frozen=True)
class Result:
    train_seconds: float
    predict_seconds: float
    peak_megabytes: float
    log_loss: float
    accuracy: float


@dataclass(frozen=True)
class Finished:
    seconds: float
    peak_megabytes: float
    output: str
    cpu_seconds: float


def median(results: list[Result]) -> Result:
    return Result(*np.median([astuple(result) for result in results], axis=0))


def run(*command: object) -> Finished:
    """Through GNU time, since a child of this process would inherit its peak memory."""
    words = [str(word) for word in command]
    with tempfile.NamedTemporaryFile("r") as peak:
        started = time.perf_counter()
        timed = ["time", "--format=%M %U %S", f"--output={peak.name}", *words]
        finished = subprocess.run(timed, stdout=subprocess.PIPE, text=True, check=False)
        seconds = time.perf_counter() - started
        if finished.returncode != 0:
            raise SystemExit(f"this command failed: {' '.join(words)}")
        kilobytes, user, system = map(float, peak.read().split())
        return Finished(seconds, kilobytes / 1024, finished.stdout, user + system)


@dataclass(frozen=True)
class Bench:
    covey: Path
    scratch: Path
    threads: int

    @property
    def predictions(self) -> Path:
        return self.scratch / "predictions.h5"

    def score(self, table: Table) -> tuple[float, float]:
        """The log-loss and the accuracy of the latest predictions. It removes them, since Covey
        won't overwrite a peer's file."""
        labels = read_rows(table.test, table.target)[1]
        probability = read(self.predictions, "probability")
        self.predictions.unlink()
        of_truth = probability[np.arange(len(labels)), labels].astype(np.float64)
        log_loss = -np.log(np.maximum(of_truth, 1e-15)).mean()
        return float(log_loss), float((probability.argmax(axis=1) == labels).mean())

    def run_covey(self, kind: str, settings: Settings, table: Table) -> Result:
        """Times whole commands, from starting MPI to writing the output."""
        model = self.scratch / "model.h5"
        member = f"{kind}:" + ",".join(f"{name}={value}" for name, value in settings.items())
        threads = ("--threads", self.threads, "--quiet")
        options = ("--target", table.target, "--folds", 1, "--member", member, *threads)
        trained = run(self.covey, "train", table.train, *options, "--no-history", "-o", model)
        predicted = run(self.covey, "predict", model, table.test, *threads, "-o", self.predictions)
        model.unlink()
        return Result(
            trained.seconds, predicted.seconds, trained.peak_megabytes, *self.score(table)
        )

    def run_peer(self, name: str, settings: Settings, table: Table) -> Result:
        script = Path(__file__).with_name("peers.py")
        files = (table.target, table.train, table.test, self.predictions)
        finished = run(sys.executable, script, name, json.dumps(settings), self.threads, *files)
        train_seconds, predict_seconds = json.loads(finished.output)
        return Result(train_seconds, predict_seconds, finished.peak_megabytes, *self.score(table))
