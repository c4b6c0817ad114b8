"""One HTML file that needs nothing beside it. All text is escaped here, and only here."""

import base64
import io
from collections.abc import Iterable, Sequence
from html import escape

from matplotlib.figure import Figure

_STYLE = """
body { font: 16px/1.5 system-ui, sans-serif; max-width: 62rem; margin: 2rem auto; padding: 0 1rem }
table { border-collapse: collapse; font-variant-numeric: tabular-nums }
th, td { padding: .2rem .8rem; text-align: right; border-bottom: 1px solid #ddd }
th:first-child, td:first-child { text-align: left }
img { max-width: 100% }
"""


class Page:
    def __init__(self, title: str) -> None:
        self._parts = [
            '<!doctype html><html lang="en"><meta charset="utf-8">',
            f"{_tag('title', title)}<style>{_STYLE}</style>{_tag('h1', title)}",
        ]

    def heading(self, text: str) -> None:
        self._parts.append(_tag("h2", text))

    def paragraph(self, text: str) -> None:
        self._parts.append(_tag("p", text))

    def table(self, header: Sequence[str], rows: Iterable[Sequence[str]]) -> None:
        lines = [("th", header), *(("td", row) for row in rows)]
        cells = ("".join(_tag(kind, cell) for cell in row) for kind, row in lines)
        self._parts.append("<table>" + "".join(f"<tr>{row}</tr>" for row in cells) + "</table>")

    def figure(self, figure: Figure, description: str) -> None:
        picture = io.BytesIO()
        figure.savefig(picture, format="png", dpi=110)
        data = base64.b64encode(picture.getvalue()).decode()
        self._parts.append(f'<img alt="{escape(description)}" src="data:image/png;base64,{data}">')

    def encode(self) -> bytes:
        return "\n".join(self._parts).encode()


def _tag(name: str, text: str) -> str:
    return f"<{name}>{escape(text)}</{name}>"
