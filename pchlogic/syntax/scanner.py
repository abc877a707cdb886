"""From characters to tokens in their plain spellings. Each token keeps its place in the user's own text."""

import re
import unicodedata
from collections.abc import Iterator

from pchlogic.syntax import spellings
from pchlogic.syntax.surface import Node, Source

_MARKS = "".join(
    sign for sign in (*spellings.SIGNS, *spellings.WORDS) if len(sign) == 1 and not sign.isascii()
)
_RAISED = "".join(map(chr, spellings.SUPERSCRIPTS))
# Beyond ASCII, all that is no sign counts as a letter, since \w leaves out the vowel marks of many scripts.
_LETTER = rf"(?:[A-Za-z]|_(?!\{{|\|\|_)|[^\x00-\x7f\s{_MARKS}{_RAISED}“”„″])"
_PRIME = r"(?:['″]|\^\\prime|\^\{(?:\\prime)+\})"
_STAR = r"(?:\^(?:\*|\\(?:ast|star)\b|\{(?:\*|\\ast|\\star)\}))?"
_SIGN = "|".join(
    re.escape(sign)
    for sign in sorted((*spellings.SIGNS, *spellings.WORDS), key=len, reverse=True)
    if not sign[-1].isascii() or not sign[-1].isalpha()
)
_PLAIN = r"\s*+-?[0-9]++(?:\.[0-9]++)?+(?:/[1-9][0-9]*+)?+[^\S\n]*+"
_KEY = rf"(?:{_PLAIN}|\s*+[A-Za-z][A-Za-z0-9_]*+\s*+)"
_GAP = r"(?:\s++|\#[^\n]*+)*+"
ROW = rf"(?:\(((?:{_KEY},)*+{_KEY})\)\s*+|({_KEY})):({_PLAIN})"

_TOKEN = re.compile(
    rf"""[^\S\n]*+(?:
      (?P<word>{_LETTER}(?:{_LETTER}|[0-9]|\\_|_\{{[0-9]+\}}|{_PRIME})*+{_STAR})
    | (?P<NUMBER>(?:[0-9]+(?:\.[0-9]+)?|\.[0-9]+)(?:[eE][-+]?[0-9]+)?)
    | (?P<ROWS>\{{(?:{_GAP}{ROW}{_GAP}(?:,|(?=\}})))++{_GAP}\}})
    | (?P<NEWLINE>\n)
    | (?P<DISPLAY>{spellings.DISPLAY})
    | (?P<LINE>{spellings.LINE})
    | (?P<skip>\#[^\n]*|{spellings.LAYOUT}|\Z)
    | (?P<switch>\{{\\(?:rm|bf|it|math(?:rm|bb|bf|sf))\s*+
        (?:\{{(?P<letters>Pr?|E)\}}|(?P<letter>Pr?|E|do))\}})
    | (?P<sign>{_SIGN})
    | (?P<DOT>(?<=[\w`'*}}])\.(?=[^\W\d]|[(`\\]))
    | (?P<font>\\(?:{spellings.FONTS})\*?\s*\{{(?P<set>[^{{}}\n]+)\}}(?P<set_primes>{_PRIME}*{_STAR}))
    | (?P<command>\\[A-Za-z]+)
    | (?P<STRING>"(?:[^"\n]|"")*+"|[“„][^“”"\n]*[“”"]|'[^'\n]*')
    | (?P<ticked>`(?P<inside>(?:[^`\n]|``)++)`(?P<primes>'*(?:\^\*)?))
    | (?P<raised>[{_RAISED}]+)
    | (?P<stray>.)
    )""",
    re.VERBOSE,
)
_INDEX = re.compile(r"_[a-z]'*(?=(?:Pr?|E|p)(?:[(\[]|\\[{l]|_\w\())")
_POWER_OF_TEN = re.compile("10[−–][0-9]")  # as a PDF gives it
_COMMAND = re.compile(r"\\[A-Za-z]+")
_ENVIRONMENT = re.compile(r"\\(?:begin|end)\{(\w+)\*?\}")
_DIVISOR = re.compile(
    rf"\\(?:[{{,;:!]|(?:(?P<measure>Pr|P|E)|sum|prod|sqrt|min|max|[dt]?frac|infty|l(?:eft|brace|brack)"
    rf"|[bB]igg?l?|q?quad|displaystyle|{spellings.FONTS})(?![A-Za-z]))"
)
_REMARK = r"//[^\n]*|/\*(?s:.*?)\*/"
_DRAWING = re.compile(
    rf"""(?:\A\s+)?(?:(?:{_REMARK})\s*)*+(?:{spellings.GML_OPENING}
    | (?i:(?:strict\s+)?(?:p?dag|digraph|mag|pag|graph(?!\s+(?:dag|digraph)))\b)
      \s*(?:[\w.]+|"[^"\n]*")?\s*(?=\{{))""",
    re.VERBOSE,
)
# Brackets, and the strings, HTML labels and comments in which they do not count.
_BRACE = re.compile(rf'"(?:[^"\\]|\\(?s:.))*+"|=\s*<(?:[^<>]|<[^<>]*>)*+>|{_REMARK}|#[^\n]*|[][{{}}]')


def scan(source: Source, after: str = "") -> Iterator[Node]:
    """The tokens of a text that follows the word `after`."""
    text = source.text if source.text.isascii() else source.text.translate(spellings.LOOKALIKES)
    position = 0
    while position < len(text):
        found = _TOKEN.match(text, position)
        assert found is not None and found.lastgroup is not None
        kind = found.lastgroup
        start, position = found.span(kind)
        token = Node(kind, [], found[kind], source, start, position)
        if after in spellings.TAKE_GRAPHS and (drawing := _DRAWING.match(text, start)):
            token.end = position = _closing_brace(text, drawing.end(), token)
            yield token.token("DRAWING", token.span.text)
        elif token.text == "/\\" and _divides(text, token):
            token.end = position = start + 1
            yield token.token("/", "/")
        elif spellings.SIGNS.get(after) in ("sum", "prod") and (
            index := _INDEX.match(text, start)
        ):  # \sum_zP(z)
            token.end = position = index.end()
            yield _word(token, index[0])
        elif spellings.SIGNS.get(after) == "*" and _POWER_OF_TEN.match(source.text, start):
            raise token.error("this may be a power of ten that has lost its `^`: write 1e-3, or put spaces")
        elif kind == "sign" and token.text in spellings.SIGNS:
            token.kind = token.text = spellings.SIGNS[token.text]
            yield token
        elif kind != "skip":
            yield from _plain(token, found)
        still = (token.text == "(" and after in spellings.PROPERTIES) or (after, token.text) == (
            "graph",
            "like",
        )
        after = after if still else token.text


def _divides(text: str, sign: Node) -> bool:
    """Whether the backslash of this `/\\` begins a divisor in LaTeX, and so is no part of `and`."""
    line = text[text.rfind("\n", 0, sign.start) + 1 :].partition("\n")[0]
    is_latex = re.search(r"(?<!/)\\(?!/)|\$", line)
    found, name = _DIVISOR.match(text, sign.start + 1), _COMMAND.match(text, sign.start + 1)
    is_a_space = is_latex and re.match(r"\S/\\ ", text[sign.start - 1 : sign.end + 1])
    if is_a_space or (found and found["measure"] and not is_latex):
        raise sign.error(
            "this may be a `/` before LaTeX, or `and`: put a space after the `/`, or write `and`"
        )
    return bool(found or (name and spellings.greek(name[0])))


def _plain(token: Node, found: re.Match[str]) -> Iterator[Node]:
    match token.kind:
        case "word":
            yield _word(token, token.text)
        case "switch":  # {\rm P}
            yield _word(token, found["letters"] or found["letter"])
        case "font":
            word = found["set"].strip() + found["set_primes"]
            yield _word(token, spellings.PHRASES.get(word, word))
        case "command" if found.string.startswith("\\sqrt[", token.start):
            raise token.error("write a higher root as a power, such as 2^(1/3)")
        case "command" if named := _ENVIRONMENT.match(found.string, token.start):
            instead = "`if ... then ... else`" if "cases" in named[1] else "`align`, or commas between rows"
            raise token.error(f"the environment `{named[1]}` has no meaning here; use {instead}")
        case "command" if token.text in ("\\Sigma", "\\Pi") and found.string.startswith("_", token.end):
            binder = spellings.BINDERS[spellings.greek(token.text) or ""]
            yield token.token(binder, binder)
        case "command" if token.text in ("\\nperp", "\\nindep", "\\notindep"):
            yield token.token("_||_", "not")
        case "command" if token.text in ("\\Vert", "\\lVert", "\\parallel"):
            raise token.error(spellings.DOUBLE_BAR)
        case "STRING" | "stray" if token.text[0] == "'" and found.string.endswith("}", 0, token.start):
            raise token.error("a prime goes directly after its letter, as in y'_{x'}")
        case "command" if token.text == "\\sqrt":
            yield token.token("\\sqrt", "sqrt")
        case "sign" | "command":
            if token.text in spellings.SIGNS:
                yield token.token(spellings.SIGNS[token.text], spellings.SIGNS[token.text])
            elif word := spellings.WORDS.get(token.text) or spellings.greek(token.text):
                yield _word(token, word)
            else:
                raise token.error(f"the LaTeX command {token.quoted} has no meaning here")
        case "STRING":
            yield token.token("STRING", token.span.text[1:-1].replace('""', '"'))
        case "ticked":
            inside = token.source.text[found.start("inside") : found.end("inside")]
            yield token.token("NAME", inside.replace("``", "`") + found["primes"])
        case "raised":
            digits = token.text.translate(spellings.SUPERSCRIPTS)
            if not digits.removeprefix("-").isdigit():
                raise token.error(f"{token.quoted} is no exponent")
            yield from (token.token("^", "^"), token.token("NUMBER", digits))
        case "stray":
            raise _stray(token, token.span.text)
        case _:
            yield token


def _word(token: Node, word: str) -> Node:
    if "\\" in word or "{" in word:
        word = re.sub(r"\^\{?(?:\*|\\ast|\\star)\}?", "^*", re.sub(r"_\{([0-9]+)\}", r"_\1", word))
        word = re.sub(r"\^\{((?:\\prime)+)\}|\^(\\prime)", r"\1\2", word)
        word = word.replace("\\prime", "'").replace("\\_", "_")
    if not word.isascii():
        word = unicodedata.normalize("NFC", word).replace("″", "''")
        word = spellings.SUBSCRIPTS.sub(lambda low: "_" + unicodedata.normalize("NFKC", low[0]), word)
        for letter in word:
            if letter in "ˆˇ" or not (letter.isascii() or letter.isalnum() or f"a{letter}".isidentifier()):
                raise _stray(token, letter)
    if not word:
        raise token.error("a name is missing here")
    if word in spellings.RESERVED and word != "do":
        return token.token(word, word)
    return token.token("word", word)


def _stray(token: Node, character: str) -> Exception:
    if character in "‖∥" or token.source.text.startswith("\\|", token.start):
        return token.error(spellings.DOUBLE_BAR)
    if character in "\"'`“„‘":
        return token.error("this quotation mark is not closed on its line")
    shown = f"`{character}`" if character.isprintable() else f"U+{ord(character):04X}"
    return token.error(f"the character {shown} has no meaning here; a value that holds it needs quotes")


def _closing_brace(text: str, position: int, opening: Node) -> int:
    depth = 0
    left, right = ("{", "}") if text[position] == "{" else ("[", "]")
    for brace in _BRACE.finditer(text, position):
        depth += (brace[0] == left) - (brace[0] == right)
        if depth == 0:
            return brace.end()
    raise opening.error(f"the `{left}` of this graph is never closed")
