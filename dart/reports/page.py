"""One HTML file that needs nothing beside it. All text is escaped here, and only here."""

import base64
import io
import warnings
from collections.abc import Iterable, Sequence
from html import escape

import cv2
import numpy as np
from matplotlib.figure import Figure
from matplotlib.text import Text

_HEAD = """<!doctype html><html lang="en"><meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta http-equiv="Content-Security-Policy"
      content="default-src 'none'; img-src data:; style-src 'unsafe-inline'">
<style>
body { font: 16px/1.5 system-ui, sans-serif; max-width: 62rem; margin: 2rem auto; padding: 0 1rem }
table { border-collapse: collapse; font-variant-numeric: tabular-nums; margin-bottom: 1rem }
th, td { padding: .2rem .8rem; text-align: right; border-bottom: 1px solid #ddd }
th:first-child, td:first-child { text-align: left }
img { max-width: 100% }
aside { background: #fff4d6; border-left: 4px solid #d99a00; padding: .5rem 1rem }
section { display: grid; grid-template-columns: repeat(auto-fill, minmax(13rem, 1fr)); gap: 1rem }
figure { margin: 0; font-size: .8rem; overflow-wrap: anywhere; white-space: pre-line }
</style>"""


def figure_of(width: float, height: float) -> Figure:
    return Figure(figsize=(width, height), layout="constrained")


class Page:
    def __init__(self, title: str) -> None:
        self._parts = [_HEAD, _tag("title", title), _tag("h1", title)]

    def heading(self, text: str) -> None:
        self._parts.append(_tag("h2", text))

    def paragraph(self, text: str) -> None:
        self._parts.append(_tag("p", text))

    def notice(self, text: str) -> None:
        self._parts.append(_tag("aside", text))

    def table(self, header: Sequence[str], rows: Iterable[Sequence[str]]) -> None:
        lines = [("th", header), *(("td", row) for row in rows)]
        cells = ("".join(_tag(kind, cell) for cell in row) for kind, row in lines)
        self._parts.append("<table>" + "".join(f"<tr>{row}</tr>" for row in cells) + "</table>")

    def figure(self, figure: Figure, description: str) -> None:
        for text in figure.findobj(Text):
            text.set_parse_math(False)  # a user's dollar signs are not formulas
        with warnings.catch_warnings(action="ignore"):  # of letters that the font lacks
            figure.savefig(picture := io.BytesIO(), format="png", dpi=110)
        self._parts.append(_image(picture.getvalue(), "png", description))

    def gallery(self, pictures: Iterable[tuple[np.ndarray | None, str]]) -> None:
        """RGB pictures, each over its caption."""
        figures = []
        for pixels, caption in pictures:
            picture = ""
            if pixels is not None:
                picture = _image(
                    cv2.imencode(".jpg", pixels[..., ::-1])[1].tobytes(), "jpeg", "A photograph"
                )
            figures.append(f"<figure>{picture}{_tag('figcaption', caption)}</figure>")
        self._parts.append(f"<section>{''.join(figures)}</section>")

    def encode(self) -> bytes:
        return "\n".join(self._parts).encode(errors="backslashreplace")


def _tag(name: str, text: str) -> str:
    return f"<{name}>{escape(text)}</{name}>"


def _image(data: bytes, kind: str, description: str) -> str:
    source = f"data:image/{kind};base64,{base64.b64encode(data).decode()}"
    return f'<img alt="{escape(description)}" src="{source}">'
