"""Products and the resident operator, in one process."""

import unittest

import covey
import numpy as np
from numpy.testing import assert_allclose
from scipy.sparse.linalg import lsqr

random = np.random.default_rng(0)
A, B = random.normal(size=(70, 40)), random.normal(size=(40, 30))


class Matrices(unittest.TestCase):
    def test_products_of_any_layout_and_type(self):
        for a, b in (A, B), (np.asfortranarray(A), B), (A[::2, ::-1], B[:, :1]), (A.astype(int), B):
            assert_allclose(covey.matmul(a, b), a @ b, atol=1e-10)
        assert_allclose(covey.matmul(A, A, transpose_a=True), A.T @ A, atol=1e-10)
        self.assertEqual(covey.matmul(np.float32(A), np.float32(B)).dtype, np.float32)

    def test_refusals(self):
        for cause, b, options in (
            ("70", A, {}),
            ("real numbers", B * 1j, {}),
            ("communicator", B, {"code": "scalapack"}),
        ):
            with self.assertRaisesRegex(covey.InputError, cause):
                covey.matmul(A, b, **options)

    def test_scipy_solves_with_the_operator(self):
        with covey.resident(A) as operator:
            with self.assertRaisesRegex(covey.InputError, "NaN"):
                operator @ np.full(40, np.nan)
            assert_allclose(operator @ B, A @ B, atol=1e-10)
            assert_allclose(
                lsqr(operator, A @ B[:, 0], atol=1e-12, btol=1e-12)[0], B[:, 0], atol=1e-7
            )
        with self.assertRaisesRegex(covey.Error, "within"):
            operator @ B

    def test_an_exception_ends_the_operator(self):
        with self.assertRaises(KeyError), covey.resident(A):
            raise KeyError
        with self.assertRaisesRegex(covey.InputError, "NaN"), covey.resident(A * np.nan):
            self.fail()
