"""What a word stands for, given its neighbours: a name, a binder, a function, or the P of a probability.

Statement words are not reserved, so a word may have two readings. The parser takes the first that fits.
"""

import itertools
import re
import string

from pchlogic.syntax import spellings
from pchlogic.syntax.displays import outermost
from pchlogic.syntax.names import Names
from pchlogic.syntax.surface import Node

CLOSERS = {"(": ")", "[": "]", "BOX": "]", "{": "}", "_{": "}"}
_OPERANDS = frozenset({"word", "NAME", "NUMBER", "(", "[", "sum", "prod", "\\frac"})
_IN_GRAPHS = frozenset({"word", "NAME", "STRING", "DRAWING", ",", "{", "}", "->", "<-", "<->", "←", "-"})
_TAKE_FORMULAS = ("check", "find", "assume", "explain", "when")
_TAKE_TERMS = ("let", "eval", "bound", "estimate", "collapse", "identify", "derive", "separated")
_RELATIONS = ("=", "!=", "<", "<=", ">", ">=", "in")
_SMALL_P = ("p", "pr")
_LETTERS = {"p": ("(",), "pr": ("(", "{", "["), "I": ("(", "[", "{", "_{")}
_PLAIN_LETTERS = frozenset(string.ascii_letters) - {"E", "P"}
_HOLLOW = re.compile(r"𝕀|\\math(?:bb|ds)")
_SETTING = re.compile(r"([a-z]'*)((?<=')[A-Za-z].*|[A-Z](_.+)?)")
_INDEXED = re.compile(r"(min|max|E)(_[^\W\d_]'*)?")
_FLAT_BINDER = re.compile(r"[ΣΠ](?:[a-z]'*)*P?")
_MARKED_MEASURE = re.compile(r"(?:Pr?|E)(?:'+|\^?\*)")
_BINDER = re.compile(f"({'|'.join(spellings.BINDERS)})(?:_(.+))?")


class Words:
    """A place in a list of tokens, which `tokens.py` moves on."""

    def __init__(self, tokens: list[Node], known: Names) -> None:
        self.ahead = tokens[::-1]
        # Some write p(y), pr(y) or I(X=1). Such a word is a name if it ever has no bracket after it.
        pairs = itertools.pairwise(self.ahead)
        bare = {
            word.text
            for after, word in pairs
            if word.text in _LETTERS and after.kind not in _LETTERS[word.text]
        }
        taken = {word for word in _LETTERS if word in bare or word in known or known.symbol(word)}
        self.indicators = {spellings.INDICATOR, "I"} - taken
        self.probability = spellings.PROBABILITY.union(_SMALL_P) - taken
        self.numbers = {*known.parameters, *known.definitions}  # the names that a `param` or a `let` declared
        self.names = {*known.domains, *self.numbers}  # all the words that have stood as names so far
        self.drawn: set[str] = set()  # the words of the graphs in other notations
        self.brackets: list[Node] = []
        self.event_depth: int | None = None  # how many brackets were open where the present event began
        self.graph_depth: int | None = None  # likewise, for the graph of `markov( )` and its kin
        self.first: Node | None = None  # of the present statement
        self.earlier = self.last = self.ahead[0]
        self.indices: set[Node] = set()  # the brackets that open a subscript or a superscript
        self.index: Node | None = None  # the token after the latest `sum`, or the brace that closes it

    def _peek(self, distance: int = 1) -> Node:
        return self.ahead[-min(distance, len(self.ahead))]

    def _begins_a_setting(self, before: Node) -> bool:
        """Whether what follows this token is a new item of a subscript or a superscript."""
        return before.kind in ("_{", "{", ",") and bool(self.brackets) and self.brackets[-1] in self.indices

    def _opens_block(self) -> bool:
        return self.first is not None and self.first.kind in ("model", "theory", "regime")

    def _is_indicator(self, token: Node, following: Node) -> bool:
        """Also the plain 1 of 1{X=1}, which is a number unless it opens a factor and holds a relation."""
        if token.kind == "NUMBER":
            is_near = following.kind in ("(", "[", "{") and token.end == following.start
            is_a_value = self.event_depth is not None and self.last.kind in _RELATIONS
            if not is_near or is_a_value or self.last.kind in ("^", "="):
                return False
            inside = self._group()[1:]
            kinds = {each.kind for each in (outermost(iter(inside)) if self.event_depth is None else inside)}
            return "if" not in kinds and not kinds.isdisjoint(_RELATIONS)
        is_sure = token.text == spellings.INDICATOR or (token.text == "I" and _HOLLOW.match(token.span.text))
        if is_sure and following.kind == "_{":  # 1_{X=1}
            following.kind = "{"
        return (is_sure or token.text in self.indicators) and following.kind in ("(", "[", "{")

    def _may_name_a_model(self) -> bool:
        statement = self.first.kind if self.first else ""
        return self.event_depth is None and statement in (*_TAKE_FORMULAS, *_TAKE_TERMS)

    def _word(self, token: Node, following: Node) -> tuple[str, ...]:
        word = token.text
        keyword = (word,) if word.islower() else ()
        draws = following.kind == "~" and (word not in _TAKE_FORMULAS or self._is_law(self._peek(2)))
        if self.first is None and not draws and following.kind not in (":=", "←", "<-"):
            return *keyword, "NAME"
        touches = self.last.kind in ("sum", "prod") or (
            self.last.kind == "NAME" and self.last.end == token.start
        )
        if word[0] == "_" and word[1:] and touches:
            self.ahead += [token.token("}", "}"), token.token("NAME", word[1:])]
            token.kind = "_{"
        elif (binder := _BINDER.fullmatch(word)) and word not in self.names and self._binds(binder[2]):
            if binder[2]:
                self.ahead.append(token.token("NAME", binder[2]))
            token.kind = token.text = spellings.BINDERS[binder[1]]
        elif self.last.kind in ("sum", "prod") or (self._opens_block() and not self.brackets):
            token.kind = "NAME"
        elif word in _PLAIN_LETTERS and following.kind not in CLOSERS:  # as most words are
            return self._name(word)
        elif self._is_indicator(token, following):
            token.kind, token.text = "FUNCTION", spellings.INDICATOR
        elif word == spellings.INDICATOR:  # as in Y = \text{1}
            token.kind, token.text = "NUMBER", "1"
        elif run := self._run_of_settings(word, following):
            middle = min(token.start + len(run[1]), token.end - 1)
            self.ahead.append(Node("word", [], run[2], token.source, middle, token.end))
            token.kind, token.text, token.end = "NAME", run[1], middle
        elif self._is_weighted(word, following):
            self.ahead.append(token.token("word", "P"))
            token.kind, token.text = "NAME", word[:-1]
        elif cause := self._misplaced_index(word, following):
            raise token.error(cause)
        elif self._is_indexed_measure(word, following):
            token.text, _, index = word.partition("_")
            if index:
                self.ahead += [token.token("}", "}"), token.token("NAME", index), token.token("_{", "_{")]
            token.kind, self.event_depth = "PROB", len(self.brackets)
        elif measure := self._measure(token, following):
            token.kind = measure
            if self.event_depth is None:
                self.event_depth = len(self.brackets)
        elif self._is_generic(word, following) or (
            word == "vary" and self.brackets and following.kind in ("word", "NAME", "STRING", "{")
        ):
            token.kind = word
        elif self._is_property(word, following):
            token.kind, self.graph_depth = "PROPERTY", len(self.brackets)
        elif self._is_like(word, following):
            token.kind = word
        elif self._is_call(word, following):
            token.kind = "FUNCTION"
        else:
            return self._name(word)
        return (token.kind,)

    def _name(self, word: str) -> tuple[str, ...]:
        if self.last.kind != "expect":  # a verdict, such as `collapses`, is no name
            self.names.add(word)
        if self.last.kind == "let" or (self.first and self.first.kind == "param"):
            self.numbers.add(word)
        return ("NAME", word) if word.islower() else ("NAME",)

    def _run_of_settings(self, word: str, following: Node) -> re.Match[str] | None:
        """The aM of Y_{aM_{a^*}}, or the x'z of y_{x'z}."""
        if not self._begins_a_setting(self.last) or not (run := _SETTING.fullmatch(word)):
            return None
        is_nested = "'" in run[1] or run[3] or following.kind in ("_{", "^", "(")
        options = (word, word.partition("_")[0])
        is_new = self.names.isdisjoint(options) and self.drawn.isdisjoint(options)
        return run if is_nested and is_new else None

    def _is_weighted(self, word: str, following: Node) -> bool:
        """The yP of `sum_y yP(y)`."""
        is_new = following.kind == "(" and word not in self.names and self._may_name_a_model()
        return is_new and self.index is not None and bool(re.fullmatch("[a-z]'*P", word))

    def _misplaced_index(self, word: str, following: Node) -> str | None:
        """The language has neither max_x nor E_z[ ], and they should not pass for variables."""
        if word in ("E", "P", "Pr") and following.kind == "^" and word not in self.names:
            after = self._peek(5 if self._peek(2).kind == "{" else 3)
            if after.kind in ("(", "[") and self._may_name_a_model():
                return f"a power goes after the brackets, as in {word}[...]^2, and a model has a name"
        if word not in self.names and word not in self.drawn and self._may_name_a_model():
            if _FLAT_BINDER.fullmatch(word) and following.kind in (*_OPERANDS, *"," * (len(word) > 1)):
                return "the index of a sum or a product follows `_`, as in Σ_z or Σ_{x, z}"
            marks = following.text if following.kind == "*" and self._peek(2).kind in ("(", "[") else ""
            if _MARKED_MEASURE.fullmatch(word + marks) and (marks or following.kind in ("(", "[")):
                return "P and E take no mark: another population is a `regime`, or a model, as in M.P(y)"
        found = _INDEXED.fullmatch(word)
        if not found or word in self.names or not self._may_name_a_model():
            return None
        if not (found[2] or following.kind == "_{" or following.text.startswith("_")):
            return None
        if found[1] != "E":
            return f"`{found[1]}` takes no index: list its terms, as in {found[1]}(P(X=0), P(X=1))"
        after = self._peek(1 if found[2] else max(len(self._group()), 1) + 1)
        return (
            "`E` takes no index: write a `sum`, a condition or a `do`" if after.kind in ("[", "{") else None
        )

    def _is_generic(self, word: str, following: Node) -> bool:
        """The word in `check generic FORMULA`, and not a name with which a formula starts."""
        if word != "generic" or self.last is not self.first or self.last.kind != "check":
            return False
        if word in self.numbers or self._is_outcome():
            return False
        return following.kind in ("word", "NAME", "NUMBER", "not", "~", "forall", "exists", "if") or (
            word not in self.names and following.kind in (*_OPERANDS, "-", "{", "STRING")
        )

    def _is_property(self, word: str, following: Node) -> bool:
        """The word in `markov(G)`, unless it is a factor or a variable with a subscript."""
        if word not in spellings.PROPERTIES or following.kind != "(" or self.event_depth is not None:
            return False
        if word in self.numbers or self._is_outcome():
            return False
        return not self._is_taken(word) or all(token.kind in _IN_GRAPHS for token in self._group()[1:-1])

    def _is_moment(self, word: str, following: Node) -> bool:
        """The word in `Var[Y]` or `cov(X, Y)`. Beside a name like it, only the form that answers print."""
        if word not in spellings.MOMENTS or self.event_depth is not None or self._is_outcome():
            return False
        if not self._is_taken(word):
            return True
        terms = self.numbers | spellings.PROBABILITY | {"E"} if word in self.numbers else set()
        return word.istitle() and following.kind == "[" and terms.isdisjoint(t.text for t in self._group())

    def _is_taken(self, word: str) -> bool:
        """Whether it is a name, or the symbol of one."""
        return not self.names.isdisjoint((word, word.capitalize(), word.upper()))

    def _is_outcome(self) -> bool:
        """Whether this word and its round brackets stand beside `_||_`, as `Y(X=1)` may."""
        beside = (self.last.kind, self._peek(len(self._group()) + 1).kind)
        return self._peek().kind == "(" and "_||_" in beside

    def _group(self) -> list[Node]:
        """The bracket that comes next, and the tokens up to its closer."""
        depth = 0
        for length, token in enumerate(reversed(self.ahead), 1):
            if (depth := depth + (token.kind in CLOSERS) - (token.kind in CLOSERS.values())) <= 0:
                return self.ahead[: -length - 1 : -1]
        return []

    def _is_like(self, word: str, following: Node) -> bool:
        """The word in `graph like G`, and not a node with which a path starts."""
        if word != "like" or self.last is not self.first or self.last.kind != "graph":
            return False
        is_edge = following.text == "o" and self._peek(2).start == following.end  # like o-> A
        return following.kind in ("word", "NAME", "STRING", "{", "DRAWING") and not is_edge

    def _is_call(self, word: str, following: Node) -> bool:
        """Elsewhere a name before `(` is a factor."""
        if word in spellings.FUNCTIONS and not (word == "collapses" and word in self.numbers):
            return following.kind in ("(", "[", "{")
        return following.kind in ("(", "[") and (self.event_depth is not None or self.last.kind == "~")

    def _is_law(self, token: Node) -> bool:
        return token.kind in ("{", "ROWS") or token.text in ("bernoulli", "uniform", "normal")

    def _is_indexed_measure(self, word: str, following: Node) -> bool:
        """P_x(y) or P_{X=1}(y), and not the variable P with a subscript."""
        stem, _, index = word.partition("_")
        if stem not in spellings.PROBABILITY or self.event_depth is not None:
            return False
        if index:
            return following.kind in ("(", "[") and word not in self.names
        return following.kind == "_{" and self._peek(len(self._group()) + 1).kind in ("(", "[")

    def _measure(self, token: Node, following: Node) -> str | None:
        if following.kind not in ("(", "[", "{") or (following.kind == "(" and self.event_depth is not None):
            return None
        if self._is_moment(token.text, following):
            return "MEAN"
        return "PROB" if token.text in self.probability else "MEAN" if token.text == "E" else None

    def _binds(self, symbol: str | None) -> bool:
        """Whether a word such as sum_z has a term after it; if not, it is a name."""
        if symbol is None:
            return self._peek().kind == "_{"
        if self._peek().kind == "NEWLINE":
            return bool(self.brackets or self._measure(self._peek(2), self._peek(3)))
        return self._peek().kind in _OPERANDS or (self._peek().kind == "|" and self._may_name_a_model())
