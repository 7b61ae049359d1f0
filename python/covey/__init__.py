"""Covey: ensembles of trees and networks for tables, on one machine or over MPI ranks."""

from covey._library import CoveyWarning, Error, InputError, version
from covey.estimators import Classifier, Regressor, load
from covey.linalg import matmul, resident

__version__ = version()
__all__ = [
    "Classifier",
    "CoveyWarning",
    "Error",
    "InputError",
    "Regressor",
    "load",
    "matmul",
    "resident",
]
