"""An interval of the genome: genes, variants, scores, states, the four alleles' states, and species."""

from dataclasses import dataclass, field
from itertools import cycle
from typing import NamedTuple

import numpy as np
import pandas as pd

from conatlas.components.blocks import About, Chart, Spec
from conatlas.components.figures.marks import axis, legend_key
from conatlas.components.text import plain
from conatlas.components.theme import ALIGNED, CATEGORIES, GRID, HIGHLIGHT, INK, MATCHED, MUTED, NULL

ALLELES = "ACGT"
LANES = 4  # of genes with names
LANE_PIXELS = 30
GAP_PIXELS = 12  # between tracks
MARGIN_PIXELS = 90  # for the legend and the x axis
CHARACTER_WIDTH = 0.0075  # as a fraction of the plot's width
MOST_WRITTEN = 70  # bases, up to which each one's state is written out
CODONS_BETWEEN_NUMBERS = 5  # in a wider view
MOST_MARKERS = 1500
MOST_TICKS = 7
MOST_STATES_ON_HOVER = 4
WHITE = "#ffffff"
GENE_LABELS = {"+": "{} →", "-": "← {}", ".": "{}"}  # by strand


class VariantKind(NamedTuple):
    """How variants of one kind are marked."""

    name: str
    colour: str
    symbol: str
    row: int  # from the top of the track


VARIANT_KINDS = (
    VariantKind("Changes group", "#d55e00", "triangle-down", row=0),
    VariantKind("Changes state", HIGHLIGHT, "diamond", row=1),
    VariantKind("Keeps state", MUTED, "circle", row=2),
    VariantKind("No allele state", MUTED, "x-thin", row=2),
)
CHANGES_GROUP, CHANGES_STATE, KEEPS_STATE, NO_STATE = range(len(VARIANT_KINDS))


class Track(NamedTuple):
    """One row of the figure."""

    pixels: int
    y_axis: Spec


def group_colours(groups: pd.Series) -> dict[str, str]:
    """By the group's name, spread over the palette, so that a model's groups look the same on every page."""
    names = sorted(groups.unique())
    places = np.linspace(0, len(CATEGORIES) - 1, min(len(names), len(CATEGORIES)), endpoint=len(names) > 5)
    return dict(zip(names, cycle(CATEGORIES[round(place)] for place in places)))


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
    tracks: list[Track] = field(default_factory=list)
    tables: list[pd.DataFrame] = field(default_factory=list)
    dense: list[list[str]] = field(default_factory=list)

    def _x(self, positions: object) -> np.ndarray:
        """Positions on the x axis. Those outside the view stop at its edges."""
        return (np.clip(np.asarray(positions, float), self.start, self.end) - self.bins[0]) / self.width - 0.5

    def _add_track(self, traces: list[Spec], *, pixels: int, y_axis: Spec) -> None:
        self.tracks.append(Track(pixels, {"fixedrange": True, "showgrid": False, "ticklen": 2} | y_axis))
        suffix = _axis_suffix(len(self.tracks))
        self.data += [{"showlegend": False, "yaxis": f"y{suffix}"} | trace for trace in traces]

    def add_genes(self, genes: pd.DataFrame, *, lanes_named: int = LANES) -> int:
        """Rows of symbol, transcript, strand, start, end and link; and of exons and cds, if those are to be drawn.

        A click on a gene sends its link. Returns how many genes found room for their names.
        """
        left, right = self._x([self.start, self.end])
        starts = self._x(genes["start"])
        ends = self._visible_ends(starts, self._x(genes["end"]))
        names = [GENE_LABELS[gene.strand].format(plain(gene.symbol, 24)) for gene in genes.itertuples()]
        lanes, middles = _gene_lanes(names, starts, ends, left=left, right=right, lanes_named=lanes_named)
        has_parts = "exons" in genes
        traces = [_strokes(starts, ends, lanes, thickness=1.2 if has_parts else 6)]
        if has_parts and len(genes):
            traces.append(self._gene_parts(genes["exons"], lanes, thickness=6))
            traces.append(self._gene_parts(genes["cds"], lanes, thickness=12))
        is_named = lanes < lanes_named
        if not has_parts and not is_named.all():  # else the last row would have gaps where the genes are named
            traces.append(_strokes(starts[is_named], ends[is_named], np.full(is_named.sum(), lanes_named), thickness=6))
        labels = {
            "type": "scatter",
            "mode": "text",
            "x": middles,
            "y": np.where(is_named, lanes - 0.48, lanes),
            "text": np.where(is_named, np.array(names, object), ""),
            "textfont": {"size": 12, "style": "italic"},
            "customdata": genes["link"].tolist(),
            "hoverinfo": "text",
            "hovertext": [f"{plain(gene.symbol)}<br>{plain(gene.transcript)}" for gene in genes.itertuples()],
        }
        rows = int(lanes.max(initial=0)) + 1
        self._add_track([*traces, labels], pixels=LANE_PIXELS * rows + 4, y_axis=_named_axis("Genes", rows - 0.7, -0.8))
        return int(is_named.sum())

    def _visible_ends(self, starts: np.ndarray, ends: np.ndarray) -> np.ndarray:
        """So that a gene or an exon stays visible when it is narrower than a pixel."""
        left, right = self._x([self.start, self.end])
        return np.maximum(ends, starts + (right - left) / 1000)

    def add_codons(self, gene: str, codons: pd.Series) -> None:
        """Each base's codon in one gene, or 0 where it has none. Every other codon is shaded."""
        coding = codons.reset_index(drop=True)[codons.to_numpy() > 0]
        bars = {
            "type": "bar",
            "x": coding.index,
            "y": [1] * len(coding),
            "width": 1,
            "marker": {"color": np.where(coding % 2, GRID, _pale(MATCHED)), "line": {"width": 0}},
            "hoverinfo": "text",
            "hovertext": [f"{plain(gene)}, codon {codon:,}" for codon in coding],
        }
        middles = coding.index.to_series().groupby(coding).mean()
        if len(codons) > MOST_WRITTEN:
            middles = middles[middles.index % CODONS_BETWEEN_NUMBERS == 0]
        numbers = {
            "type": "scatter",
            "mode": "text",
            "x": middles,
            "y": [0.5] * len(middles),
            "text": middles.index.astype(str),
            "textfont": {"size": 11},
            "hoverinfo": "skip",
        }
        self._add_track([bars, numbers], pixels=22, y_axis=_named_axis(f"{plain(gene, 24)} codon", 0, 1))
        self.tables.append(codons.astype("Int64").mask(codons == 0).to_frame(f"{gene}_codon"))

    def add_reference(self, ref: pd.Series) -> None:
        """Each base of the plus strand. It is written out where there is room."""
        if len(ref) <= MOST_WRITTEN:
            self._add_track([_sequence_text(ref)], pixels=14, y_axis=_named_axis("Reference", -1, 1))
        self.tables.append(ref.to_frame("ref"))

    def _gene_parts(self, parts: pd.Series, lanes: np.ndarray, thickness: int) -> Spec:
        """Each gene's `parts` are starts and ends in turn."""
        starts, ends = self._x(np.concatenate(parts.tolist())).reshape(-1, 2).T
        part_lanes = np.repeat(lanes, parts.map(len) // 2)
        in_view = starts < ends
        ends = self._visible_ends(starts, ends)
        return _strokes(starts[in_view], ends[in_view], part_lanes[in_view], thickness)

    def add_variants(self, variants: pd.DataFrame) -> None:
        """Rows of start, site (its name), ref_state and alt_state. Of very many, each bin shows one of each kind."""
        ref_state = variants["ref_state"].fillna(0)
        alt_state = variants["alt_state"].fillna(0)
        rules = [ref_state == 0, ref_state.map(self.groups) != alt_state.map(self.groups), ref_state != alt_state]
        conditions = [np.asarray(rule, bool) for rule in rules]
        table = variants.assign(kind=np.select(conditions, [NO_STATE, CHANGES_GROUP, CHANGES_STATE], KEEPS_STATE))
        if len(table) > MOST_MARKERS:
            table = table.assign(bin=table["start"] // self.width).drop_duplicates(["bin", "kind"])
        traces = [legend_key("", INK)]  # so that the track is drawn even if it is empty
        traces += [self._variant_markers(of_kind, kind) for kind, of_kind in table.groupby("kind")]
        self._add_track(traces, pixels=42, y_axis=_named_axis("Variants", 2.7, -0.7))

    def _variant_markers(self, variants: pd.DataFrame, kind: int) -> Spec:
        name, colour, symbol, row = VARIANT_KINDS[kind]
        hover = []
        for variant in variants.itertuples():
            label = plain(variant.site)
            if kind != NO_STATE:
                label += f"<br>State {variant.ref_state} → {variant.alt_state}"
            hover.append(label)
        # Alleles of one base stand side by side.
        by_base = variants.groupby("start")["start"]
        within_base = (by_base.cumcount() + 1) / (by_base.transform("size") + 1)
        return {
            "type": "scatter",
            "mode": "markers",
            "x": self._x(variants["start"] + within_base),
            "y": [row] * len(variants),
            "marker": {"color": colour, "symbol": symbol, "size": 10, "line": {"color": colour, "width": 1.2}},
            "name": name,
            "showlegend": True,
            "customdata": variants["site"].tolist(),
            "hoverinfo": "text",
            "hovertext": hover,
        }

    def add_score(self, name: str, means: np.ndarray, colour: str) -> None:
        """Each bin's mean. The axis spans the view's values and 0."""
        low = np.nanmin(np.r_[means, 0])
        high = np.nanmax(np.r_[means, 0.01])
        bars = {
            "type": "bar",
            "y": means,
            "width": 1,
            "marker": {"color": colour, "line": {"width": 0}},
            "name": plain(name, 40),
            "showlegend": True,
            "hoverinfo": "name+y",
        }
        y_axis = {
            "range": [low, high + 0.12 * (high - low)],
            "tickvals": [low, high],
            "ticktext": [f"{low:.2g}", f"<b>Score</b> {high:.3g}"],
            "tickfont": {"size": 11},
        }
        self._add_track([bars], pixels=44, y_axis=y_axis)
        self.tables.append(pd.DataFrame({name: means}, self.bins))

    def add_states(self, counts: pd.DataFrame) -> None:
        """Stacked bars of the groups. `counts` is bins x states, with a column 0 for bases whose state is not known."""
        known = counts.drop(columns=0)
        fractions = known / self.width
        by_group = fractions.T.groupby(self.groups).sum()
        traces = [
            _stacked_bars(f"Group {group}", colour, by_group.loc[group])
            for group, colour in group_colours(self.groups).items()
        ]
        traces.append(_stacked_bars("Not covered", GRID, 1 - counts.sum(axis=1) / self.width))
        traces.append(self._state_labels(fractions.to_numpy(), fractions.columns.to_numpy()))
        self._add_track(traces, pixels=24 if self.width == 1 else 80, y_axis=_named_axis("State", 0, 1))
        self.tables.append(known.loc[:, known.any(axis=0)].add_prefix("bases_in_state_"))

    def _state_labels(self, fractions: np.ndarray, states: np.ndarray) -> Spec:
        """Each bin's commonest states on hover. Where there is room, each base's state is written on it too."""
        commonest = np.argsort(-fractions)[:, :MOST_STATES_ON_HOVER]
        hover = []
        for start, in_bin, columns in zip(self.bins, fractions, commonest, strict=True):
            place = f"{start + 1:,}" if self.width == 1 else f"{start + 1:,}-{start + self.width:,}"
            lines = [f"State {states[column]}: {in_bin[column]:.0%}" for column in columns if in_bin[column]]
            hover.append("<br>".join([place, *lines]))
        count = len(self.bins)
        spots = {"type": "scatter", "x": np.arange(count), "y": [0.5] * count, "hoverinfo": "text", "hovertext": hover}
        if self.width > 1 or count > MOST_WRITTEN:
            return spots | {"mode": "markers", "marker": {"opacity": 0}}
        base_states = np.where(fractions.any(axis=1), states[fractions.argmax(axis=1)], 0)
        colours = group_colours(self.groups)
        grounds = [colours.get(self.groups.get(state), GRID) for state in base_states]
        return spots | {"mode": "text", "text": list(map(_state_text, base_states)), "meta": {"groundcolors": grounds}}

    def add_allele_states(self, bases: pd.DataFrame) -> None:
        """Indexed by position: ref, its state, and the states under A, C, G and T."""
        bases = bases.reindex(self.bins)
        ref = bases["ref"].fillna("")
        cells = self._allele_cells(bases, ref)
        has_room = len(ref) <= MOST_WRITTEN
        if has_room:
            cells |= {"texttemplate": "%{text}", "textfont": {"size": 11}, "xgap": 1, "ygap": 1}
            self._add_track([_sequence_text(ref)], pixels=14, y_axis=_named_axis("Reference", -1, 1))
        y_axis = {
            "range": [3.55, -0.55],
            "showline": False,
            "tickfont": {"size": 13},
            "tickvals": [0, 1, 2, 3],
            "ticktext": [f"State if {allele}" for allele in ALLELES],
        }
        self._add_track([cells, _reference_outlines(ref, thickness=1.4 if has_room else 0.8)], pixels=84, y_axis=y_axis)
        self.tables.append(bases.astype(dict.fromkeys([*ALLELES, "state"], "Int64")))

    def _allele_cells(self, bases: pd.DataFrame, ref: pd.Series) -> Spec:
        """An allele that keeps the base's state is pale, so that the changes stand out."""
        states = bases[list(ALLELES)].fillna(0).astype(int).T
        colours = group_colours(self.groups)
        shades = [GRID, *colours.values(), *map(_pale, colours.values())]
        shade_of_state = self.groups.map({group: number for number, group in enumerate(colours, 1)}).to_dict()
        strong_shades = states.map(lambda state: shade_of_state.get(state, 0))
        keeps_state = (states == bases["state"]) & (states > 0)
        sites = [
            [f"{self.chrom}:{start + 1:,} {base}>{allele}" if base else "" for start, base in ref.items()]
            for allele in ALLELES
        ]
        return {
            "type": "heatmap",
            "z": np.where(keeps_state, strong_shades + len(colours), strong_shades),
            "zmin": 0,
            "zmax": len(shades) - 1,
            "colorscale": [[number / (len(shades) - 1), colour] for number, colour in enumerate(shades)],
            "showscale": False,
            "customdata": sites,
            "text": states.map(_state_text),
            "hovertext": [[plain(site, 80) for site in row] for row in sites],
            "hovertemplate": "%{hovertext}: state %{text}<extra></extra>",
        }

    def add_species(self, aligned: pd.DataFrame, matched: pd.DataFrame, covered: pd.Series, names: pd.Series) -> None:
        """`aligned` and `matched` are bins x species, and `covered` is by bin. All count bases."""
        total = covered.where(covered > 0).to_numpy()
        percent_aligned = np.round(100 * aligned.to_numpy().T / total)
        percent_matched = np.round(100 * matched.to_numpy().T / total)
        labels = [plain(name, 26) for name in names]
        cells = {
            "type": "heatmap",
            # -100 is not covered, 0 unaligned, 100 a mismatch and 200 a match.
            "z": np.nan_to_num(percent_aligned + percent_matched, nan=-100).astype(int),
            "zmin": -100,
            "zmax": 200,
            "colorscale": [[0, GRID], [1 / 3, WHITE], [2 / 3, ALIGNED], [1, MATCHED]],
            "showscale": False,
            "text": np.nan_to_num(percent_aligned).astype(int),
            "meta": {"names": labels},
            "customdata": np.nan_to_num(percent_matched).astype(int),
            "hovertemplate": "%{hovertext}: aligns at %{text}%, matches at %{customdata}%<extra></extra>",
        }
        unaligned = legend_key("Unaligned", WHITE)
        unaligned["marker"]["line"] = {"color": NULL, "width": 1}
        keys = [
            entry | {"showlegend": True}
            for entry in (legend_key("Match", MATCHED), legend_key("Mismatch", ALIGNED), unaligned)
        ]
        y_axis = {"tickvals": np.arange(len(labels)), "ticktext": labels, "range": [len(labels) - 0.5, -0.5]}
        self._add_track([cells, *keys], pixels=max(9 * len(labels), min(18 * len(labels), 380)), y_axis=y_axis)
        self.dense.append([f"yaxis{_axis_suffix(len(self.tracks))}"])
        self.tables += [aligned.add_suffix("_aligned"), matched.add_suffix("_matched")]

    def _x_axis(self) -> Spec:
        """Below the last track, with round positions that count from 1."""
        round_steps = (step * 10**power for power in range(10) for step in (1, 2, 5))
        step = next(step for step in round_steps if (self.end - self.start) / step <= MOST_TICKS)
        positions = np.arange((self.start // step + 1) * step, self.end + 1, step)
        return axis(
            f"Position on {plain(self.chrom)}",
            range=self._x([self.start, self.end]),
            tickvals=self._x(positions - 0.5),
            ticktext=[f"{position:,}" for position in positions],
            anchor=f"y{_axis_suffix(len(self.tracks))}",
        )

    def chart(self, name: str, title: str, method: str, about: About, marked: tuple[int, int] | None = None) -> Chart:
        """The tracks so far, with a row of the chart's table for each bin. `marked` is an interval to point out."""
        layout: Spec = {
            "barmode": "stack",
            "bargap": 0,
            "dragmode": "zoom",
            "legend": {"itemclick": False},
            "meta": {"origin": int(self.bins[0]), "width": self.width, "chrom": self.chrom},
        }
        total = sum(track.pixels + GAP_PIXELS for track in self.tracks) - GAP_PIXELS
        top = total
        for number, (pixels, y_axis) in enumerate(self.tracks, 1):
            layout[f"yaxis{_axis_suffix(number)}"] = y_axis | {"domain": [(top - pixels) / total, top / total]}
            top -= pixels + GAP_PIXELS
        layout["xaxis"] = self._x_axis()
        if marked:
            left, right = self._x(marked)
            box = {"x0": left, "x1": right, "y0": 0, "y1": 1, "yref": "paper"}
            layout["shapes"] = [box | {"type": "rect", "line": {"color": HIGHLIGHT, "width": 2.5}}]
        places = pd.DataFrame({"chrom": self.chrom, "first": self.bins + 1, "last": self.bins + self.width}, self.bins)
        table = pd.concat([places, *self.tables], axis=1)
        height = total + MARGIN_PIXELS
        return Chart(name, title, method, about, self.data, layout, table, height=height, wide=True, dense=self.dense)


def _axis_suffix(number: int) -> str:
    """Plotly's axes are y, y2, y3 and so on."""
    return str(number) if number > 1 else ""


def _named_axis(name: str, bottom: float, top: float) -> Spec:
    """A y axis whose one tick is the track's name."""
    return {
        "range": [bottom, top],
        "showline": False,
        "ticklabelstandoff": 6,
        "tickvals": [(bottom + top) / 2],
        "ticktext": [f"<b>{name}</b>"],
        "ticks": "",
    }


def _gene_lanes(
    names: list[str], starts: np.ndarray, ends: np.ndarray, *, left: float, right: float, lanes_named: int
) -> tuple[np.ndarray, np.ndarray]:
    """Each gene's lane, and where its name is centred.

    A gene takes the first lane with room for it and its name. Those that find none lie unnamed in one more lane.
    """
    lanes = np.full(len(names), lanes_named)
    middles = (starts + ends) / 2
    free_from = [-np.inf] * lanes_named
    for gene, name in enumerate(names):
        half_name = CHARACTER_WIDTH * (right - left) * (len(name) + 1) / 2
        middle = min(max(middles[gene], left + half_name), right - half_name)
        for lane in range(lanes_named):
            if free_from[lane] < min(starts[gene], middle - half_name):
                lanes[gene] = lane
                middles[gene] = middle
                free_from[lane] = max(ends[gene], middle + half_name)
                break
    return lanes, middles


def _strokes(starts: np.ndarray, ends: np.ndarray, lanes: np.ndarray, thickness: float) -> Spec:
    """Many level lines as one trace, which NaN breaks between them."""
    gaps = np.full(len(starts), np.nan)
    return {
        "type": "scatter",
        "mode": "lines",
        "line": {"color": INK, "width": thickness},
        "hoverinfo": "skip",
        "x": np.column_stack([starts, ends, gaps]).ravel(),
        "y": np.column_stack([lanes, lanes, gaps]).ravel(),
    }


def _stacked_bars(name: str, colour: str, fractions: pd.Series) -> Spec:
    return {
        "type": "bar",
        "y": fractions,
        "width": 1,
        "name": name,
        "marker": {"color": colour, "line": {"width": 0}},
        "showlegend": bool(fractions.any()),
        "hoverinfo": "skip",
    }


def _state_text(state: int) -> str:
    return str(state) if state else ""


def _pale(colour: str) -> str:
    """Three quarters of the way to white."""
    return "#" + bytes(255 - (255 - channel) // 4 for channel in bytes.fromhex(colour.removeprefix("#"))).hex()


def _sequence_text(ref: pd.Series) -> Spec:
    return {
        "type": "scatter",
        "mode": "text",
        "x": np.arange(len(ref)),
        "y": [0] * len(ref),
        "text": ref,
        "hoverinfo": "skip",
        "textfont": {"size": 13},
        "cliponaxis": False,
    }


def _reference_outlines(ref: pd.Series, thickness: float) -> Spec:
    """A square around each reference base's cell."""
    rows = ref.map({allele: row for row, allele in enumerate(ALLELES)}).to_numpy(float)
    return {
        "type": "scatter",
        "mode": "lines",
        "x": np.add.outer(np.arange(len(ref)), [-0.5, 0.5, 0.5, -0.5, -0.5, np.nan]).ravel(),
        "hoverinfo": "skip",
        "y": np.add.outer(rows, [-0.5, -0.5, 0.5, 0.5, -0.5, np.nan]).ravel(),
        "name": "Reference letter",
        "showlegend": True,
        "line": {"color": "#000000", "width": thickness},
    }
