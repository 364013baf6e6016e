"""The dashboard's figures, for a notebook."""

from collections.abc import Callable, Iterable, Iterator, Mapping
from functools import cached_property
from typing import TYPE_CHECKING

from conatlas.components.blocks import Block, Chart

if TYPE_CHECKING:
    from plotly.graph_objects import Figure


class Figures(Mapping[str, "Figure"]):
    """Plotly figures, by the names of their exported files. They are made when first asked for."""

    def __init__(self, blocks: Callable[[], Iterable[Block]]) -> None:
        self._blocks = blocks

    @cached_property
    def _charts(self) -> dict[str, Chart]:
        charts: dict[str, Chart] = {}
        for block in self._blocks():
            if not isinstance(block, Chart):
                continue
            is_repeat = block.name in charts and charts[block.name].json == block.json  # two tabs may show one chart
            if not is_repeat:
                charts[_free_name(block.name, charts)] = block
        return charts

    def __getitem__(self, name: str) -> "Figure":
        from conatlas.components.plotly_figure import plotly_figure  # no command should wait for Plotly

        if name not in self._charts:
            raise KeyError(f"There is no figure {name!r}. There are: {', '.join(self)}.")
        return plotly_figure(self._charts[name])

    def __iter__(self) -> Iterator[str]:
        return iter(self._charts)

    def __len__(self) -> int:
        return len(self._charts)

    def __repr__(self) -> str:
        return f"Figures({', '.join(self)})"


def _free_name(name: str, taken: Mapping[str, Chart]) -> str:
    free = name
    number = 1
    while free in taken:
        number += 1
        free = f"{name}-{number}"
    return free
