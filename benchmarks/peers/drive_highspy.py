"""The baseline for linear problems: every response type is a column of one program for HiGHS."""

import highspy
import numpy
from response_types import Encoding
from serving import serve


def bound(request):
    encoding = Encoding(request)
    [component] = {component for node, component in encoding.component.items() if node not in encoding.known}
    size = encoding.size(component)
    solver = highspy.Highs()
    solver.silent()
    solver.addVars(size, numpy.zeros(size), numpy.ones(size))

    def vector(polynomial):
        result = numpy.zeros(size)
        for coefficient, [form] in polynomial:
            result[encoding.types(form)] += coefficient
        return result

    for polynomial, value in [*encoding.facts, ([(1, [(component, ())])], 1)]:
        row = vector(polynomial)
        columns = row.nonzero()[0].astype(numpy.int32)
        solver.addRow(value, value, len(columns), columns, row[columns])
    ends = []
    for sign in (1, -1):
        solver.changeColsCost(size, numpy.arange(size, dtype=numpy.int32), sign * vector(encoding.objective))
        solver.run()
        assert solver.getModelStatus() == highspy.HighsModelStatus.kOptimal, "HiGHS found no optimum"
        ends.append(sign * solver.getObjectiveValue())
    return ends


if __name__ == "__main__":
    serve(bound)
