"""Asymptotic statistics for `estimate`, `fit` and `discover by`, in floats. No other answer rests on them."""
