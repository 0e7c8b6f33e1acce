"""Keeps of the prose's HTML what formats text, and brings its pictures into the page."""

import re
from html import escape
from html.parser import HTMLParser
from pathlib import Path
from secrets import token_hex
from urllib.parse import unquote

from pywebppl.runtime.plots.markup import data_address

TAGS = frozenset(
    "a b blockquote br caption center code dd del details div dl dt em figcaption figure h1 h2 h3 "
    "h4 h5 h6 hr i kbd li ol p pre s small span strong sub summary sup table tbody td th thead tr "
    "u ul".split()
)
ATTRIBUTES = frozenset("align alt colspan height id name rowspan start style title width".split())
PICTURES = {".svg": "image/svg+xml", ".jpg": "image/jpeg"} | {
    f".{name}": f"image/{name}" for name in ("png", "jpeg", "gif", "webp")
}
LINK = re.compile(r"(https?|mailto):|[^:]*$", re.I)


class Prose(HTMLParser):
    def __init__(self, folder: Path) -> None:
        super().__init__()
        self.folder = folder.resolve()
        self.parts: list[str] = []
        self.slots: list[str] = []
        self.mark = token_hex(8)  # so that no text can pass for a slot

    def slot(self, html: str) -> str:
        """Stands in for HTML of our own, which goes into the page as it is."""
        self.slots.append(html)
        return f"{self.mark}-{len(self.slots) - 1}-"

    def cleaned(self, html: str) -> str:
        # A tag such as <textarea> or <script> that is never closed must not swallow the rest.
        html = re.sub(
            r"<(script|style)\b[^>]*>.*?</\1\s*>", self._only_slots, html, flags=re.S | re.I
        )
        self.feed(re.sub(r"<(/?\w+)", lambda tag: self._known(tag[0]), html))
        self.close()
        text = re.sub(r"(?m)^(<p>)?\{:[^}\n]*\}", r"\1", "".join(self.parts))  # kramdown's marks
        return re.sub(rf"{self.mark}-(\d+)-", lambda found: self.slots[int(found[1])], text)

    def _only_slots(self, found: re.Match[str]) -> str:
        return "".join(re.findall(rf"{self.mark}-\d+-", found[0]))

    @staticmethod
    def _known(opening: str) -> str:
        """Any other tag is shown as text, since it is most often a placeholder such as <name>."""
        name = opening.lstrip("</").lower()
        return opening if name in TAGS or name == "img" else escape(opening)

    def handle_data(self, data: str) -> None:
        self.parts.append(escape(data))

    def handle_endtag(self, tag: str) -> None:
        if tag in TAGS and tag not in ("br", "hr"):
            self.parts.append(f"</{tag}>")

    def handle_starttag(self, tag: str, attrs: list[tuple[str, str | None]]) -> None:
        given = {name: value for name, value in attrs if value and self.mark not in value}
        kept = {name: value for name, value in given.items() if name in ATTRIBUTES}
        if tag == "a" and "href" in given and LINK.match(given["href"]):
            kept["href"] = given["href"]
        if tag == "img":
            kept["src"] = self._picture(given.get("src", ""))
            if not kept["src"]:
                name = given.get("alt") or given.get("src", "")
                self.parts.append(f'<span class="absent">[picture: {escape(name)}]</span>')
                return
        if tag in TAGS or tag == "img":
            written = "".join([f' {name}="{escape(value)}"' for name, value in kept.items()])
            self.parts.append(f"<{tag}{written}>")

    def _picture(self, address: str) -> str:
        if address.startswith("data:image/"):
            return address
        name = re.sub(r"^\{\{.*?\}\}", "", unquote(address)).strip()  # Jekyll's {{site.baseurl}}
        media_type = PICTURES.get(Path(name).suffix.lower())
        # An address from a site's root is sought from each folder that might be that root.
        roots = [self.folder, *self.folder.parents] if name.startswith("/") else [self.folder]
        for root in roots if media_type else ():
            try:
                return data_address(str(media_type), (root / name.lstrip("/")).read_bytes())
            except (OSError, ValueError):
                continue
        return ""
