"""The limits on input. Each lies above what users bring; past one, the refusal names it."""

# A sum over 16 binary variables expands to about this many terms, and still fits in memory with ease.
EXPANSION = 500_000

# To list the conditions of `faithful(G)` and its kin, which no engine could use if that took over a second.
PROPERTY_STEPS = 1_000_000

# A mechanism's table in JSON: about 5 MB of text. Past it the mechanism is given as an expression.
JSON_TABLE_ROWS = 200_000

# A search takes all 34,752 diagrams on 4 nodes; the 30 million on 5 would run for days.
SEARCH_DIAGRAMS = 200_000
# Each diagram of a search is compared with all its relabellings, up to 6! of them.
SEARCH_NODES = 6

# The diagrams that `discover` decides, at some 50 microseconds and a kilobyte each. The largest class on
# 4 nodes has 18,639.
CLASS_MEMBERS = 100_000
# The classes that are tried where no data single one out. The DAGs on 5 nodes fall into 8,782.
CLASSES = 20_000
# Faithfulness is n^2 2^n tests: some ten seconds for so many variables.
FAITHFUL_VARIABLES = 16
# Steps for a first diagram with the marks of a CPDAG or a PAG. One of 1,000 nodes takes a tenth of that.
PATTERN_STEPS = 10_000_000

# A table of this many rows takes a few hundred megabytes; evaluation gives up rather than build a larger one.
TABLE_ROWS = 2_000_000

# The rows that one elimination in a Bayesian network may visit: some minutes of arithmetic.
ELIMINATION_ROWS = 1_000_000_000
# The states of two worlds of a network in which one variable is coupled, each in a tenth of a millisecond or
# more.
TWIN_STATES = 20_000
# The probabilities in a network, and the rows of its mechanisms, up to which a model of it is written and
# checked.
NETWORK_CELLS = 2_000
NETWORK_WITNESS = 50_000

# Each potential outcome that is listed is a world of its own, at about a kilobyte and 50 microseconds.
RESPONSES = 50_000

# A sampled model lists at most this many responses: the simplex of 4 binary variables has half as many.
SAMPLED_RESPONSES = 1_000_000

# Exact arithmetic on algebraic numbers factors polynomials, which takes about a second at this degree.
ALGEBRAIC_DEGREE = 256

# The memory that the Z3 process may take, in megabytes; a question that needs more ends as `unknown`.
SOLVER_MEGABYTES = 800

# Sets of nodes that a search in a graph may hold at once: some tens of megabytes.
SEARCHED_SETS = 100_000

# Entries in a list of adjustment sets, Verma constraints or a picture's independences, and in a basis of
# independences, which needs one for each node. There can be exponentially many; a longer list is cut.
LISTED = 100
LISTED_INDEPENDENCES = 1_000

# Parsed, JSON takes some twenty times its size in memory.
CERTIFICATE_BYTES = 200_000_000

# The values that an estimand names, written out: some 20 MB of text. Nested quotients can pass any bound.
ESTIMAND = 4_000_000

# Factors in one line of a derivation. Nobody reads more, and nested quotients multiply them without bound.
DERIVATION_FACTORS = 5_000

# Some ten times the text of a table of 100,000 rows; larger data belong in a CSV file.
TEXT_LENGTH = 20_000_000

# Formulas are walked by recursion, a few frames a level, and Python allows 1,000 frames.
NESTING = 120

# Mechanisms are checked on every value of their inputs, and witnesses list them.
DOMAIN_SIZE = 100_000
# Of all the variables and noise in one scope, since every answer states the domains: some 20 MB of JSON.
ALL_VALUES = 2_000_000

# The degree that powers may reach, nested ones multiplied; also the degree of a `root`.
EXPONENT = 1_000

# Python itself refuses to convert whole numbers of more than 4,300 digits.
DIGITS = 4_000

# An event that divides, or that mixes named values with numbers, is tried on all values of its variables.
EVENT_CASES = 100_000

# Each value of a swept parameter is a bound of its own.
SWEEP_VALUES = 10_000

# Marginals tried in the search for Verma constraints: all of them for a confounded component of 10 nodes.
VERMA_MARGINALS = 5_000

# A CSV file of some ten million records; it is read into memory whole.
FILE_LENGTH = 300_000_000

# The lines of a CSV file in which its header is looked for; exports put a few lines of titles above it.
TITLE_LINES = 100
# The first rows of a table, from which its shape is judged.
SHAPE_ROWS = 2_000

# The cases of `min`, `max` and `if`, and the terms of expectations, in one `explain`: more than anyone reads.
EXPLAINED_CASES = 20_000

# Enough to place a rate within a thousandth; the verdicts are all kept in memory.
SAMPLES = 5_000_000
# Worker processes on one machine; a larger number is a slip that would exhaust its memory.
JOBS = 512

# A Python function as a mechanism is called on every input, and its table is then loaded as text.
FUNCTION_ROWS = 200_000
