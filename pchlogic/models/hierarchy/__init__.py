"""Pairs of models: the layer on which they part, and rivals that agree with a model on a layer."""
