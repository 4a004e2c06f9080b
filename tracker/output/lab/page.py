"""What the report and the index share: one self-contained HTML page, in which users' text stays text."""

import base64
from collections.abc import Iterable
from html import escape
from pathlib import Path

_STYLE = """
body{font:15px/1.45 system-ui,sans-serif;max-width:1100px;margin:2em auto;padding:0 1em;color:#222}
h1,h3,td,figcaption{overflow-wrap:anywhere}
section{display:flex;flex-wrap:wrap;gap:0 1em;align-items:start;border-top:1px solid #ddd;margin-top:1em}
section>h3{width:100%} section>div{width:190px}
.chart{min-width:min(100%,500px);flex:1;position:relative;padding-top:1.3em}
.chart>img{width:100%;display:block}
.trial{position:absolute;top:0;bottom:5.5%;background:#48c2;border-left:1px solid #48c;box-sizing:border-box;
font-size:12px;overflow:hidden;white-space:nowrap}
figure{display:inline-block;margin:0 1em 1em 0;width:160px;vertical-align:top;font-size:13px}
table{border-collapse:collapse} th,td{text-align:left;padding:.2em 1.2em .2em 0;vertical-align:top}
tr+tr>td{border-top:1px solid #eee} section table{font-size:13px;margin-top:1em}
section :is(th,td){padding-right:.7em}
.problem{color:#b00}
"""


class Html(str):
    """Markup of our own, which is not escaped again."""


def tag(name: str, *children: object, **attributes: str) -> Html:
    """An attribute's name may end in an underscore, as `class_`."""
    opening = "".join(f' {key.rstrip("_")}="{escape(value)}"' for key, value in attributes.items())
    inside = "".join(child if isinstance(child, Html) else escape(str(child)) for child in children)
    return Html(f"<{name}{opening}>" + ("" if name == "img" else f"{inside}</{name}>"))


def table(header: Iterable[str], rows: Iterable[Iterable[object]]) -> Html:
    lines = (tag("tr", *(tag("td", cell) for cell in row)) for row in rows)
    return tag("table", tag("tr", *(tag("th", name) for name in header)), *lines)


def image(data: bytes, kind: str, text: str) -> Html:
    return tag("img", alt=text, src=f"data:image/{kind};base64,{base64.b64encode(data).decode()}")


def write_page(path: Path, title: str, body: Iterable[Html]) -> None:
    head = '<!doctype html><html lang="en"><meta charset="utf-8">'
    head += f'<meta name="viewport" content="width=device-width">{tag("title", title)}<style>{_STYLE}</style>'
    path.write_text("\n".join([head, tag("h1", title), *body, "</html>\n"]), "utf-8", "replace")
