from importlib import import_module
from pkgutil import iter_modules

import pytest
from bokeh.core.property.vectorization import Field

from dashboard import plots
from dashboard.plots.live import LiveFigure, prepare
from dashboard.plots.scores import RECALL
from dashboard.plots.spec import BY_ROW, Frame, plots_in

PLOTS = {
    plot.name: plot
    for module in iter_modules(plots.__path__)
    for plot in plots_in(import_module(f"dashboard.plots.{module.name}"))
}


@pytest.mark.parametrize("name", ["capacity", "map", "hardware-agreement"])
def test_layers_colored_by_row_read_their_color_column(name):
    plot = PLOTS[name]
    for layer, renderer in zip(plot.layers, LiveFigure(plot).figure.renderers, strict=True):
        if layer.color == BY_ROW:
            assert renderer.glyph.fill_color == Field(BY_ROW)


def test_figures_share_nothing_with_each_other_or_their_prototype():
    first, second = LiveFigure(RECALL), LiveFigure(RECALL)
    figures = (first.figure, second.figure, prepare(RECALL))
    ids = [{model.id for model in figure.references()} for figure in figures]
    assert len(set.union(*ids)) == 3 * len(ids[2])

    changes = []
    first.figure.on_change("tags", lambda attr, old, new: changes.append(list(new)))
    first.figure.tags.append("mine")
    first.figure.on_event("tap", lambda event: None)
    first.show(Frame({"mean": {"x": [0, 1], "y": [2, 3]}}))
    assert changes == [["mine"]]
    assert list(first.source("mean").data["y"]) == [2, 3]
    for other in (second, LiveFigure(RECALL)):
        assert (other.figure.tags, other.figure.subscribed_events) == ([], set())
        assert len(other.source("mean").data["y"]) == 0
