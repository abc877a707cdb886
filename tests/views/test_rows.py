"""An answer with several rows or ends prints all that it holds."""

from tests.support.command import pch


def test_an_open_end_stays_open_in_decimals():
    assert "(1/2, 1] = (0.5, 1]" in pch("bound", "P(X=1)", "--assume", "P(X=1) > 1/2").out


def test_symbolic_bounds_are_printed_for_each_value():
    out = pch("bound", "P(y | do(x)) from P(X, Y)", "--graph", "X -> Y, X <-> Y").out
    assert "[P(X=1, Y=1), 1 - P(X=1, Y=0)]" in out


def test_a_sweep_has_a_row_for_each_value_of_a_symbol(tmp_path):
    text = "graph X -> Y, X <-> Y; param d in [0, 1]; assume P(y_x) >= d; bound P(Y_x=1) for d in {0, 1/4}"
    (tmp_path / "q.pch").write_text(text)
    assert pch("run", tmp_path / "q.pch").out.count("[1/4, 3/4]") == 2


def test_the_rows_of_a_value_keep_their_provisos(tmp_path):
    text = "model M { param p in [0, 1]; U ~ bernoulli(p); X := U; Y := X; eval P(Y=1 | x) }"
    (tmp_path / "q.pch").write_text(text)
    assert "Provided that P(X=0) != 0, P(X=1) != 0" in pch("run", tmp_path / "q.pch").out
