"""Stands in for `esprima.character`, which spends half a second listing all of Unicode."""

HEX_CONV = {digit: int(digit, 16) for digit in "0123456789abcdefABCDEF"}
OCTAL_CONV = {digit: int(digit) for digit in "01234567"}

_SPACES = {*" \t\v\f\xa0\u1680\u180e\u202f\u205f\u3000\ufeff", *map(chr, range(0x2000, 0x200B))}


class _Allowed(dict[str, bool]):
    """Whether a character may follow `prefix` in a name."""

    def __init__(self, prefix: str) -> None:
        self.prefix = prefix

    def __missing__(self, character: str) -> bool:
        self[character] = character in ("$", "\\") or (self.prefix + character).isidentifier()
        return self[character]


class Character:
    fromCodePoint = chr
    isWhiteSpace = _SPACES.__contains__
    isLineTerminator = frozenset("\n\r\u2028\u2029").__contains__
    isIdentifierStart = _Allowed("").__getitem__
    isIdentifierPart = _Allowed("a").__getitem__
    isDecimalDigit = frozenset("0123456789").__contains__
    isHexDigit = HEX_CONV.__contains__
    isOctalDigit = OCTAL_CONV.__contains__
