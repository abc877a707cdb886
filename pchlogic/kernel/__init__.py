"""The trusted base: the core logic, and the checker of every certificate.

It imports only the standard library and itself, so it can be copied out and run as `python -S -m kernel
FILE`. docs/certificates.md specifies it. Read it in this order:

    the logic     core, diagram, scm, theory, claims
    evaluation    quantities, reals, network, valuation, membership, agreement
    proofs        polynomials, frame, events, encoding, shapes, premises, extremes, recursiveness, rules
    every size    schemas, sums, entropy, sizes, universal
    verdicts      layers, product, density, sharpness, obligations, acceptance
    files         codec, certificate, printing
"""
