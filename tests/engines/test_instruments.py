"""Products within a district, as single tables."""

from pchlogic.engines.linear.instruments import joined
from pchlogic.kernel.polynomials import multiply
from tests.support.frames import prover_of, table


def test_two_values_of_one_cell_stay_a_product():
    p = prover_of("graph X <-> Y <-> Z")
    apart, clashing = (multiply(table(p, ("X", 1)), table(p, other)) for other in (("Z", 1), ("X", 0)))
    assert joined(p.frame, apart) == table(p, ("X", 1), ("Z", 1))
    assert joined(p.frame, clashing) == clashing
