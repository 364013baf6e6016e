"""An interval of the genome: genes, variants, states, the four letters' states, and species."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from itertools import cycle

import numpy as np
import pandas as pd

from conatlas.components.blocks import About, Chart, Spec
from conatlas.components.figures.marks import axis, key
from conatlas.components.text import plain
from conatlas.components.theme import ALIGNED, CATEGORIES, GRID, HIGHLIGHT, INK, MATCHED, MUTED, NULL

LANES, LANE_PX, LABEL_SHARE = 4, 30, 0.0075  # the last is one letter's share of the plot's width
MOST_WRITTEN, MOST_MARKERS = 70, 1500
GAP_PX = 12
VARIANT_KINDS = {
    "Changes group": ("#d55e00", "triangle-down"),
    "Changes state": (HIGHLIGHT, "diamond"),
    "Keeps state": (MUTED, "circle"),
    "No allele state": (MUTED, "x-thin"),
}


def group_colours(groups: pd.Series) -> dict[str, str]:
    """By letter, spread over the palette, so that a model's groups look the same on every page."""
    letters = sorted(groups.unique())
    spread = np.linspace(0, len(CATEGORIES) - 1, min(len(letters), len(CATEGORIES)), endpoint=len(letters) > 5)
    return dict(zip(letters, cycle(CATEGORIES[round(at)] for at in spread)))


def _pale(colour: str) -> str:
    return "#" + bytes(255 - (255 - part) // 4 for part in bytes.fromhex(colour[1:])).hex()


def _strokes(first: np.ndarray, last: np.ndarray, y: np.ndarray, colour: str, width: float) -> Spec:
    gap = np.full(len(first), np.nan)
    ends = {"x": np.column_stack([first, last, gap]).ravel(), "y": np.column_stack([y, y, gap]).ravel()}
    return {"type": "scatter", "mode": "lines", "line": {"color": colour, "width": width}, "hoverinfo": "skip"} | ends


@dataclass
class RegionFigure:
    """Tracks are added from the top. On the x axis, bin i runs from i - 0.5 to i + 0.5."""

    chrom: str
    start: int
    end: int
    bins: pd.Index  # their starts
    width: int
    groups: pd.Series  # by state
    data: list[Spec] = field(default_factory=list)
    tracks: list[tuple[int, Spec]] = field(default_factory=list)
    tables: list[pd.DataFrame] = field(default_factory=list)
    dense: list[list[str]] = field(default_factory=list)

    def _x(self, positions: object) -> np.ndarray:
        return (np.clip(np.asarray(positions, float), self.start, self.end) - self.bins[0]) / self.width - 0.5

    def _track(self, pixels: int, options: Spec, *traces: Spec) -> str:
        self.tracks.append((pixels, {"fixedrange": True, "showgrid": False, "ticklen": 2} | options))
        number = len(self.tracks) if len(self.tracks) > 1 else ""
        self.data += [{"showlegend": False, "yaxis": f"y{number}"} | trace for trace in traces]
        return f"yaxis{number}"

    @staticmethod
    def _named(name: str, low: float, high: float) -> Spec:
        ticks = {"tickvals": [(low + high) / 2], "ticktext": [f"<b>{name}</b>"], "ticks": ""}
        return {"range": [low, high], "showline": False, "ticklabelstandoff": 6} | ticks

    def _places(self) -> list[str]:
        last = self.width > 1
        return [f"{start + 1:,}" + f"-{start + self.width:,}" * last for start in self.bins]

    def add_genes(self, genes: pd.DataFrame) -> None:
        """A gene takes the first lane with room for it and its name. Those that find none share a last lane."""
        first, last = self._x(genes["start"]), self._x(genes["end"])
        (left, right), lanes, middles = self._x([self.start, self.end]), np.full(len(genes), LANES), (first + last) / 2
        arrows = {"+": "{} →", "-": "← {}", ".": "{}"}
        names = [arrows[row.strand].format(plain(row.symbol, 24)) for row in genes.itertuples()]
        free = [-np.inf] * LANES
        for at, name in enumerate(names):
            half = LABEL_SHARE * (right - left) * (len(name) + 1) / 2
            middles[at] = np.clip(middles[at], left + half, right - half)
            if (lane := next((n for n in range(LANES) if free[n] < min(first[at], middles[at] - half)), LANES)) < LANES:
                lanes[at], free[lane] = lane, max(last[at], middles[at] + half)
        traces = [_strokes(first, last, lanes, INK, 1.2 if "exons" in genes else 6)]
        for part, width in (("exons", 6), ("cds", 12)) if "exons" in genes and len(genes) else ():
            edges = self._x(np.concatenate(genes[part].tolist())).reshape(-1, 2)
            own, seen = np.repeat(lanes, genes[part].map(len) // 2), edges[:, 0] < edges[:, 1]
            # An exon stays visible when it is narrower than a pixel.
            ends = np.maximum(edges[seen, 1], edges[seen, 0] + (right - left) / 1000)
            traces.append(_strokes(edges[seen, 0], ends, own[seen], INK, width))
        named = np.flatnonzero(lanes < LANES)
        traces.append(
            {"type": "scatter", "mode": "text", "x": middles[named], "y": lanes[named] - 0.48}
            | {"text": [names[at] for at in named], "textfont": {"size": 12, "style": "italic"}, "hoverinfo": "text"}
            | {"hovertext": [plain(genes["transcript"].iloc[at]) for at in named]}
        )
        rows = int(lanes.max(initial=0)) + 1
        self._track(LANE_PX * rows + 4, self._named("Genes", rows - 0.7, -0.8), *traces)

    def add_variants(self, variants: pd.DataFrame) -> None:
        """Rows of start, site (its name), ref_state and alt_state. Of very many, each bin shows one of each kind."""
        ref, alt = variants["ref_state"].fillna(0), variants["alt_state"].fillna(0)
        rules = [ref == 0, ref.map(self.groups) != alt.map(self.groups), ref != alt]
        kinds = list(VARIANT_KINDS)
        table = variants.assign(kind=np.select([np.asarray(rule, bool) for rule in rules], [3, 0, 1], 2))
        if len(table) > MOST_MARKERS:
            table = table.assign(bin=table["start"] // self.width).drop_duplicates(["bin", "kind"])
        traces = [key("", INK)]
        for kind, own in table.groupby("kind"):
            colour, symbol = VARIANT_KINDS[kinds[kind]]
            marker = {"color": colour, "symbol": symbol, "size": 10, "line": {"color": colour, "width": 1.2}}
            states = [f"<br>State {row.ref_state} → {row.alt_state}" * bool(kind < 3) for row in own.itertuples()]
            # Alleles of one base stand side by side.
            spread = (own.groupby("start").cumcount() + 1) / (own.groupby("start")["start"].transform("size") + 1)
            traces.append(
                {
                    "type": "scatter",
                    "mode": "markers",
                    "x": self._x(own["start"] + spread),
                    "y": [min(kind, 2)] * len(own),
                }
                | {"marker": marker, "name": kinds[kind], "showlegend": True, "customdata": own["site"].tolist()}
                | {"hoverinfo": "text", "hovertext": [plain(a) + b for a, b in zip(own["site"], states, strict=True)]}
            )
        self._track(42, self._named("Variants", 2.7, -0.7), *traces)

    def add_score(self, name: str, means: np.ndarray, colour: str) -> None:
        """Each bin's mean. The axis spans the view's values and 0."""
        low, high = np.nanmin(np.r_[means, 0]), np.nanmax(np.r_[means, 0.01])
        bars = {"type": "bar", "y": means, "width": 1, "marker": {"color": colour, "line": {"width": 0}}}
        bars |= {"name": plain(name, 40), "showlegend": True, "hoverinfo": "name+y"}
        ticks = {
            "tickvals": [low, high],
            "ticktext": [f"{low:.2g}", f"<b>Score</b> {high:.3g}"],
            "tickfont": {"size": 11},
        }
        self._track(44, {"range": [low, high + 0.12 * (high - low)]} | ticks, bars)
        self.tables.append(pd.DataFrame({name: means}, self.bins))

    def add_states(self, counts: pd.DataFrame) -> None:
        """Bins x states, with a column 0 for bases whose state is not known."""
        shares, x = counts.drop(columns=0) / self.width, np.arange(len(counts))
        values, states = shares.to_numpy(), shares.columns.to_numpy()
        hover = [
            "<br>".join([place, *(f"State {states[s]}: {row[s]:.0%}" for s in top if row[s])])
            for place, row, top in zip(self._places(), values, np.argsort(-values)[:, :4], strict=True)
        ]
        by_group = shares.T.groupby(self.groups).sum()
        parts = [
            (f"Group {letter}", colour, by_group.loc[letter]) for letter, colour in group_colours(self.groups).items()
        ]
        parts.append(("Not covered", GRID, 1 - counts.sum(axis=1) / self.width))
        traces: list[Spec] = [
            {"type": "bar", "y": y, "width": 1, "name": name, "marker": {"color": colour, "line": {"width": 0}}}
            | {"showlegend": bool(y.any()), "hoverinfo": "skip"}
            for name, colour, y in parts
        ]
        spots = {"type": "scatter", "x": x, "y": [0.5] * len(x), "hoverinfo": "text", "hovertext": hover}
        if written := self.width == 1 and len(x) <= MOST_WRITTEN:
            own = np.where(values.any(axis=1), states[values.argmax(axis=1)], 0)
            colours = group_colours(self.groups)
            grounds = [colours.get(self.groups.get(state), GRID) for state in own]
            spots |= {"mode": "text", "text": [str(state or "") for state in own], "meta": {"groundcolors": grounds}}
        traces.append(spots if written else spots | {"mode": "markers", "marker": {"opacity": 0}})
        self._track(24 if self.width == 1 else 80, self._named("State", 0, 1), *traces)
        self.tables.append(counts.drop(columns=0).loc[:, values.any(axis=0)].add_prefix("bases_in_state_"))

    def add_letters(self, bases: pd.DataFrame) -> None:
        """Indexed by position: ref, its state, and the states under A, C, G and T."""
        bases, colours = bases.reindex(self.bins), group_colours(self.groups)
        states, ref = bases[list("ACGT")].fillna(0).astype(int).T, bases["ref"].fillna("")
        # A letter that keeps the base's state is pale, so that the changes stand out.
        shades = [GRID, *colours.values(), *map(_pale, colours.values())]
        place = self.groups.map({letter: n for n, letter in enumerate(colours, 1)}).to_dict()
        kept = (states == bases["state"]) & (states > 0)
        z = states.map(lambda state: place.get(state, 0)) + len(colours) * kept
        scale = [[n / (len(shades) - 1), colour] for n, colour in enumerate(shades)]
        sites = [
            [f"{self.chrom}:{at + 1:,} {own}>{letter}" if own else "" for at, own in ref.items()] for letter in "ACGT"
        ]
        cells = {"type": "heatmap", "z": z, "zmin": 0, "zmax": len(shades) - 1}
        cells |= {
            "colorscale": scale,
            "showscale": False,
            "customdata": sites,
            "text": states.map(lambda s: str(s or "")),
        }
        cells |= {"hovertext": [[plain(site, 80) for site in row] for row in sites]}
        cells |= {"hovertemplate": "%{hovertext}: state %{text}<extra></extra>"}
        x, y = np.arange(len(ref)), ref.map({letter: row for row, letter in enumerate("ACGT")}).to_numpy(float)
        corners = np.array([[-0.5, 0.5, 0.5, -0.5, -0.5, np.nan], [-0.5, -0.5, 0.5, 0.5, -0.5, np.nan]])
        outline = {"type": "scatter", "mode": "lines", "x": np.add.outer(x, corners[0]).ravel(), "hoverinfo": "skip"}
        outline |= {"y": np.add.outer(y, corners[1]).ravel(), "name": "Reference letter", "showlegend": True}
        outline |= {"line": {"color": "#000000", "width": 1.4 if len(x) <= MOST_WRITTEN else 0.8}}
        if len(x) <= MOST_WRITTEN:
            cells |= {"texttemplate": "%{text}", "textfont": {"size": 11}, "xgap": 1, "ygap": 1}
            letters = {"type": "scatter", "mode": "text", "x": x, "y": [0] * len(x), "text": ref, "hoverinfo": "skip"}
            self._track(14, self._named("Reference", -1, 1), letters | {"textfont": {"size": 13}, "cliponaxis": False})
        ticks = {"tickvals": [0, 1, 2, 3], "ticktext": [f"State if {letter}" for letter in "ACGT"]}
        self._track(84, {"range": [3.55, -0.55], "showline": False, "tickfont": {"size": 13}} | ticks, cells, outline)
        self.tables.append(bases.astype(dict.fromkeys([*"ACGT", "state"], "Int64")))

    def add_species(self, aligned: pd.DataFrame, matched: pd.DataFrame, covered: pd.Series, names: pd.Series) -> None:
        """Bins x species, in bases."""
        total = covered.where(covered > 0).to_numpy()
        percent = [np.round(100 * half.to_numpy().T / total) for half in (aligned, matched)]
        labels = [plain(name, 26) for name in names]
        cells = {"type": "heatmap", "z": np.nan_to_num(sum(percent), nan=-100).astype(int), "zmin": -100, "zmax": 200}
        cells |= {"colorscale": [[0, GRID], [1 / 3, "#ffffff"], [2 / 3, ALIGNED], [1, MATCHED]], "showscale": False}
        cells |= {"text": np.nan_to_num(percent[0]).astype(int), "meta": {"names": labels}}
        cells |= {"customdata": np.nan_to_num(percent[1]).astype(int)}
        cells |= {"hovertemplate": "%{hovertext}: aligns at %{text}%, matches at %{customdata}%<extra></extra>"}
        shades = {"Match": MATCHED, "Mismatch": ALIGNED, "Unaligned": "#ffffff"}
        keys: list[Spec] = [key(name, colour) | {"showlegend": True} for name, colour in shades.items()]
        keys[-1]["marker"]["line"] = {"color": NULL, "width": 1}
        ticks = {"tickvals": np.arange(len(labels)), "ticktext": labels, "range": [len(labels) - 0.5, -0.5]}
        self.dense.append([self._track(max(9 * len(labels), min(18 * len(labels), 380)), ticks, cells, *keys)])
        self.tables += [aligned.add_suffix("_aligned"), matched.add_suffix("_matched")]

    def _ticks(self) -> Mapping[str, object]:
        steps = (step * 10**power for power in range(10) for step in (1, 2, 5))
        step = next(own for own in steps if (self.end - self.start) / own <= 7)
        positions = np.arange((self.start // step + 1) * step, self.end + 1, step)
        return {"tickvals": self._x(positions - 0.5), "ticktext": [f"{position:,}" for position in positions]}

    def chart(self, name: str, title: str, method: str, about: About, marked: tuple[int, int] | None = None) -> Chart:
        """`marked` is an interval to point out."""
        total = sum(pixels + GAP_PX for pixels, _ in self.tracks) - GAP_PX
        layout: Spec = {"barmode": "stack", "bargap": 0, "dragmode": "zoom", "legend": {"itemclick": False}}
        layout |= {"meta": {"origin": int(self.bins[0]), "width": self.width, "chrom": self.chrom}}
        top, number = total, 0
        for number, (pixels, options) in enumerate(self.tracks, 1):
            layout[f"yaxis{number if number > 1 else ''}"] = options | {"domain": [(top - pixels) / total, top / total]}
            top -= pixels + GAP_PX
        layout["xaxis"] = axis(
            f"Position on {plain(self.chrom)}", range=self._x([self.start, self.end]), **self._ticks()
        )
        layout["xaxis"]["anchor"] = f"y{number if number > 1 else ''}"
        if marked:
            box = dict(zip(("x0", "x1"), self._x(marked), strict=True)) | {"y0": 0, "y1": 1, "yref": "paper"}
            layout["shapes"] = [box | {"type": "rect", "line": {"color": HIGHLIGHT, "width": 2.5}}]
        places = pd.DataFrame({"chrom": self.chrom, "first": self.bins + 1, "last": self.bins + self.width}, self.bins)
        table = pd.concat([places, *self.tables], axis=1)
        return Chart(name, title, method, about, self.data, layout, table, total + 90, True, dense=self.dense)
