"""Plots in a web page or a notebook."""

from base64 import b64encode
from html import escape
from typing import Any

from pywebppl.runtime.plots.files import can_render
from pywebppl.runtime.plots.plot import Plot, Table


def data_address(media_type: str, content: bytes) -> str:
    return f"data:{media_type};base64,{b64encode(content).decode()}"


def _table(table: Table) -> str:
    def row(tag: str, cells: list[str]) -> str:
        return "<tr>" + "".join([f"<{tag}>{escape(cell)}</{tag}>" for cell in cells]) + "</tr>"

    caption = escape(": ".join(filter(None, (table.title, table.note))))
    body = "".join([row("td", cells) for cells in table.rows])
    head = (
        caption and f"<caption>{caption}</caption>"
    ) + f"<thead>{row('th', table.header)}</thead>"
    return f"<table>{head}<tbody>{body}</tbody></table>"


def as_html(plot: Plot) -> str:
    """Needs no script and no other file. Without the renderer, it is the plot's text form."""
    if isinstance(plot, Table):
        return _table(plot)
    text = escape(plot.as_text())
    if not can_render():
        return f'<pre class="plot">{text}</pre>'
    address = data_address("image/svg+xml", plot.svg().encode())
    return f'<img class="plot" alt="{text}" src="{address}">'


def mime_bundle(plot: Plot) -> dict[str, Any]:
    """JupyterLab draws Vega-Lite by itself. The picture is for viewers that do not."""
    if isinstance(plot, Table):
        return {"text/plain": repr(plot), "text/html": _table(plot)}
    bundle = {"text/plain": repr(plot), "application/vnd.vegalite.v5+json": plot.spec()}
    return bundle | {"image/svg+xml": plot.svg()} if can_render() else bundle
