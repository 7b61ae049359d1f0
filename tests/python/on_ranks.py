"""on_ranks MODEL [RANKS]: one script, without MPI or with mpi4py on that many ranks."""

import sys
import unittest

import covey
import numpy as np
from common import QUICK, make_sales
from matrices import A, B

check, comm = unittest.TestCase(), None
if len(sys.argv) > 2:
    from mpi4py import MPI

    comm = MPI.COMM_WORLD
is_root = comm is None or comm.rank == 0

sales = make_sales().drop(columns="amount")
for wrong in {"y": [1, 2]}, {"y": "nothing"}:  # found in Python, and by the library
    with check.assertRaises(covey.InputError):
        covey.Classifier(**QUICK).fit(sales, comm=comm, **wrong)

letter = comm.isend(0, dest=1) if comm and is_root else None  # which must not get mixed up
model = covey.Classifier(**QUICK).fit(sales if is_root else None, "outcome", comm=comm)
if letter:
    letter.wait()
elif comm and comm.rank == 1:
    check.assertEqual(comm.recv(source=0), 0)
check.assertGreater(model.score(sales, sales["outcome"]), 0.88)
check.assertEqual(model.summary_["ranks"], int(sys.argv[2]) if comm else 1)

product = covey.matmul(A, B, comm=comm)
with covey.resident(A, comm=comm) as operator:
    if is_root:
        np.testing.assert_allclose([product, operator @ B], [A @ B] * 2, atol=1e-9)
        model.save(sys.argv[1])
    else:
        check.assertEqual((product, operator), (None, None))
