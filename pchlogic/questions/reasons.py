"""Refutations in words."""


def violation(theory, refutation):
    return []


def chain(refutation):
    return []
