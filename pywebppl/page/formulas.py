"""The TeX of ordinary formulas as MathML, which browsers draw with no script or font of ours.

A command that is not known stays as it was written.
"""

import re
import unicodedata
from html import escape


def _pairs(text: str) -> dict[str, str]:
    words = text.split()
    return dict(zip(words[::2], words[1::2], strict=True))


OPERATORS = _pairs(
    "mid ∣ vert | lvert | rvert | Vert ‖ | ‖ sim ∼ simeq ≃ approx ≈ equiv ≡ propto ∝ in ∈ notin ∉ "
    "subset ⊂ subseteq ⊆ supset ⊃ cup ∪ cap ∩ setminus ∖ to → rightarrow → leftarrow ← gets ← "
    "longrightarrow ⟶ Rightarrow ⇒ implies ⟹ iff ⟺ leftrightarrow ↔ mapsto ↦ times × cdot ⋅ div ÷ "
    "pm ± circ ∘ ast ∗ colon : sum ∑ prod ∏ int ∫ le ≤ leq ≤ ge ≥ geq ≥ ne ≠ neq ≠ lt < gt > ll ≪ "
    "gg ≫ land ∧ wedge ∧ lor ∨ vee ∨ neg ¬ lnot ¬ forall ∀ exists ∃ langle ⟨ rangle ⟩ lfloor ⌊ "
    "rfloor ⌋ lceil ⌈ rceil ⌉ llbracket ⟦ rrbracket ⟧ ldots … dots … cdots ⋯ prime ′ perp ⊥"
)
SYMBOLS = _pairs("infty ∞ partial ∂ nabla ∇ emptyset ∅ ell ℓ top ⊤ bot ⊥ lambda λ Lambda Λ")
ACCENTS = _pairs("hat ^ widehat ^ bar ¯ overline ¯ tilde ~ vec → dot ˙")
ALPHABETS = {"mathbb": "DOUBLE-STRUCK", "mathcal": "SCRIPT", "mathbf": "BOLD"}
FUNCTIONS = "arg argmax argmin cos det exp inf lim ln log max min Pr sin sup tan tanh".split()
SPACES = {",": 0.2, ":": 0.2, ";": 0.3, " ": 0.3, "!": 0, "space": 0.3, "quad": 1, "qquad": 2}
IGNORED = "left right big Big bigg Bigg displaystyle limits nonumber boldsymbol mathit rm".split()
TEXT = r"\\(?:text(?:rm|bf|it|tt|sf)?|mbox|mathrm|mathtt|mathsf|operatorname\*?)"
TOKEN = re.compile(
    rf"{TEXT}\s*\{{[^{{}}]*\}}|\\(?:begin\{{array\}}\{{[^}}]*\}}|(?:begin|end)\{{[^}}]*\}})"
    r"|\\(?:left|right)\.|\\[a-zA-Z]+|\\.|\d+(?:\.\d+)?|\S",
    re.S,
)


def _tag(name: str, text: str, attributes: str = "") -> str:
    return f"<{name}{attributes}>{escape(text)}</{name}>"


def _operator(text: str) -> str:
    return _tag("mo", text, ' stretchy="false"')


def _named(*names: str) -> str | None:
    for name in names:
        try:
            return unicodedata.lookup(name)
        except KeyError:
            continue
    return None


def _case(letter: str) -> str:
    return "CAPITAL" if letter.isupper() else "SMALL"


class _Reader:
    def __init__(self, tex: str) -> None:
        self.tokens = TOKEN.findall(tex)[::-1]

    def peek(self) -> str:
        return self.tokens[-1] if self.tokens else ""

    def take(self) -> str:
        return self.tokens.pop() if self.tokens else ""

    def table(self, end: str | None = None) -> str:
        """Reads up to a token that starts with `end`. Rows and cells make it a table."""
        rows = [[""]]
        while self.peek() and not (end and self.peek().startswith(end)):
            if self.peek() not in ("&", "\\\\"):
                rows[-1][-1] += self.scripted()
            elif self.take() == "&":
                rows[-1].append("")
            else:
                rows.append([""])
        self.take()
        if len(rows) == len(rows[0]) == 1:
            return f"<mrow>{rows[0][0]}</mrow>"
        written = ["".join([f"<mtd>{cell}</mtd>" for cell in row]) for row in rows]
        return "<mtable>" + "".join([f"<mtr>{row}</mtr>" for row in written]) + "</mtable>"

    def scripted(self) -> str:
        stacked = self.peek() in ("\\sum", "\\prod")
        base, scripts = self.atom(), {}
        while self.peek() in ("_", "^") and self.peek() not in scripts:
            mark = self.take()
            scripts[mark] = self.argument()
        if not scripts:
            return base
        names = ("under", "over") if stacked else ("sub", "sup")
        tag = "m" + names[0] * ("_" in scripts) + names[1] * ("^" in scripts)
        return f"<{tag}>{base}{scripts.get('_', '')}{scripts.get('^', '')}</{tag}>"

    def argument(self) -> str:
        if self.peek().isdigit():  # without braces it is one digit, as in \frac12
            self.tokens += reversed(self.take())
        return self.atom()

    def atom(self) -> str:
        token = self.take()
        if token == "{":
            return self.table("}")
        if token.startswith("\\"):
            return self.command(token[1:])
        if token[:1].isalnum():
            return _tag("mn" if token[0].isdigit() else "mi", token)
        return _operator({"-": "−", "'": "′", "*": "∗", "~": "\xa0"}.get(token, token))

    def command(self, name: str) -> str:
        if name.startswith("begin{"):
            brace = "<mo>{</mo>" if name == "begin{cases}" else ""
            return "<mrow>" + brace + self.table("\\end{") + "</mrow>"
        if name[1:].endswith("}"):
            text = re.sub(r"\\([_%&#$])", r"\1", name.partition("{")[2][:-1])
            return _tag("mtext", text.replace(" ", "\xa0"))
        if name in ("frac", "dfrac", "tfrac"):
            return f"<mfrac>{self.argument()}{self.argument()}</mfrac>"
        if name == "binom":
            pair = f'<mfrac linethickness="0">{self.argument()}{self.argument()}</mfrac>'
            return f"<mrow><mo>(</mo>{pair}<mo>)</mo></mrow>"
        if name == "sqrt" and self.peek() != "[":
            return f"<msqrt>{self.argument()}</msqrt>"
        if name in ACCENTS:
            return f'<mover accent="true">{self.argument()}{_operator(ACCENTS[name])}</mover>'
        if name in ALPHABETS:
            return re.sub(r"(?<=<mi>)[a-zA-Z]", lambda m: _styled(m[0], name), self.argument())
        if name in SPACES or name.rstrip(".") in IGNORED:
            return f'<mspace width="{SPACES.get(name, 0)}em"></mspace>'
        if name in FUNCTIONS:
            return _tag("mo", name, ' lspace="0.15em" rspace="0.15em"')
        if name in OPERATORS or not name.isalpha():
            return _operator(OPERATORS.get(name, name))
        greek = _named(f"GREEK {_case(name[0])} LETTER {name.removeprefix('var')}")
        symbol = SYMBOLS.get(name, greek)
        return _tag("mi", symbol) if symbol else _tag("mtext", f"\\{name}\xa0")


def _styled(letter: str, alphabet: str) -> str:
    name = f"{ALPHABETS[alphabet]} {_case(letter)} {letter}"
    return _named(f"MATHEMATICAL {name}", name) or letter


def mathml(tex: str, display: bool = False) -> str:
    try:
        body = _Reader(tex).table()
    except RecursionError:
        body = _tag("mtext", tex)
    return f'<math display="{"block" if display else "inline"}">{body}</math>'
