"""Polynomials as rows of floats."""

import numpy as np

from pchlogic.engines.numeric.floats import Rows


def test_a_polynomial_that_is_zero_keeps_its_row():
    rows = Rows([{}, {(0,): 2, (): -1}, {}], {0: 0}, np.full(1, 0.25))
    assert list(np.sign(rows.heights(np.ones(1)))) == [0, 1, 0]
    assert [height > 0 for height in rows.exact_heights([1], 1)] == [False, True, False]
