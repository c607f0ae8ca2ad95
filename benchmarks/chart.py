"""Draw the speed-ups of some tables as an SVG bar chart, on a logarithmic scale."""

import math
from html import escape
from statistics import geometric_mean

from benchmarks.table import Ratio

_WIDTH, _LEFT, _RIGHT = 760, 150, 700
_BAR, _GAP, _HEADING = 12, 5, 44
_COLOURS = ("#1f6fb2", "#e08a1e", "#3d9b5c", "#8a5fbf", "#777777", "#c8443c")


def _text(x, y, words, **attributes):
    extra = "".join(f' {name.replace("_", "-")}="{value}"' for name, value in attributes.items())
    return f'<text x="{x:.0f}" y="{y:.0f}"{extra}>{escape(str(words))}</text>'


def _series(table):
    return {column: ratios for column in table.columns[1:] if (ratios := table.ratios(column))}


def _panel(table, x_of, top):
    """One table's heading, legend and bars, and the height at which they end."""
    series = _series(table)
    shapes = [_text(10, top + 16, table.title, font_size=14, font_weight="bold")]
    for at, (column, ratios) in enumerate(series.items()):
        legend = f"{column}: geomean {Ratio(geometric_mean(ratios.values()))}"
        x = 10 + at * min(200, (_WIDTH - 10) / len(series))
        shapes.append(_text(x, top + 33, legend, fill=_COLOURS[at], font_weight="bold"))
    y = top + _HEADING
    for name in table.rows:
        middle = y + _BAR * len(series) / 2 + 4
        shapes.append(_text(_LEFT - 8, middle, name, text_anchor="end"))
        for colour, ratios in zip(_COLOURS, series.values(), strict=False):
            if name in ratios:
                left, right = sorted((x_of(1), x_of(ratios[name])))
                size = f'width="{right - left:.1f}" height="{_BAR - 1}"'
                shapes.append(f'<rect x="{left:.1f}" y="{y}" {size} fill="{colour}"/>')
                shapes.append(_text(right + 4, y + _BAR - 2, ratios[name], font_size=10))
            y += _BAR
        y += _GAP
    return shapes, y


def _grid(powers, x_of, top, bottom):
    for power in powers:
        x, colour = x_of(2.0**power), "#dddddd" if power else "#555555"
        yield f'<path d="M{x:.1f} {top}V{bottom}" stroke="{colour}"/>'
        yield _text(x, bottom + 13, f"{2.0**power:g}x", text_anchor="middle", fill="#555555")


def draw(tables):
    tables = [table for table in tables if _series(table)]
    values = [1, *(v for t in tables for ratios in _series(t).values() for v in ratios.values())]
    low, high = math.floor(math.log2(min(values))), math.floor(math.log2(max(values))) + 1

    def x_of(ratio):
        return _LEFT + (_RIGHT - _LEFT) * (math.log2(ratio) - low) / (high - low)

    shapes, top = [], 4
    for table in tables:
        bars, bottom = _panel(table, x_of, top)
        shapes += [*_grid(range(low, high + 1), x_of, top + _HEADING - 4, bottom), *bars]
        top = bottom + 26
    opening = (
        f'<svg xmlns="http://www.w3.org/2000/svg" width="{_WIDTH}" height="{top}" '
        f'viewBox="0 0 {_WIDTH} {top}" font-family="sans-serif" font-size="12">'
    )
    background = '<rect width="100%" height="100%" fill="white"/>'
    return "\n".join([opening, background, *shapes, "</svg>\n"])
