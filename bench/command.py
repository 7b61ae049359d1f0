"""The command that a benchmark measures, as its first argument names it."""

import argparse
import shutil
from pathlib import Path


def find_command(name: str) -> Path:
    """Finds it as a shell would. The result is absolute, since Path turns ./covey into a bare name,
    which would run another build from PATH."""
    found = shutil.which(name)
    if found is None:
        raise argparse.ArgumentTypeError(f"there is no program {name}")
    return Path(found).resolve()
