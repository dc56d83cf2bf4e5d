import gc
import io
import re
import weakref
from xml.etree import ElementTree

import matplotlib as mpl
import matplotlib.pyplot as plt
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from matplotlib.figure import Figure

from calibration.plotting import figure, legend, plain_numbers, shorten, styled, to_svg


@styled
def named_plot(name):
    fig, ax = figure()
    ax.plot([0, 1], label=f"line {name}")
    ax.set(title=name, xlabel=name)
    ax.yaxis.set_major_formatter(lambda *_: name)  # these labels are made only when the figure is drawn
    legend(ax)
    return fig


def texts(svg):
    return [element.text for element in ElementTree.fromstring(svg).iterfind(".//{*}text")]


@pytest.mark.parametrize("name", ["$x^2$", r"$\frac$ and $_$", "</text><script>", "断熱材", "عزل الجدران", "a&b"])
def test_names_stay_text(name, recwarn):
    found = texts(to_svg(named_plot(name)))
    assert found.count(name) > 4
    assert f"line {name}" in found
    assert not recwarn


def test_a_figure_saved_by_the_user_keeps_text_literal():
    picture = io.BytesIO()
    named_plot(r"$\frac$").savefig(picture, format="png")
    assert picture.getvalue().startswith(b"\x89PNG")


@settings(max_examples=4)
@given(st.text(max_size=12))
def test_any_text_gives_well_formed_svg(name):
    assert ElementTree.fromstring(to_svg(named_plot(shorten(name + "\x01")))).tag.endswith("svg")


def test_the_users_settings_are_neither_changed_nor_obeyed():
    plain = to_svg(named_plot("a"))
    with mpl.rc_context({"font.size": 30, "text.usetex": True, "axes.grid": True, "svg.fonttype": "path"}):
        before = dict(mpl.rcParams)
        assert to_svg(named_plot("a")) == plain
        assert dict(mpl.rcParams) == before


def test_the_global_settings_stay_the_users_even_while_a_plot_is_drawn():
    before, seen = dict(mpl.rcParams), []

    @styled
    def plot():
        fig, ax = figure()
        seen.append(dict(mpl.rcParams))
        ax.xaxis.set_major_formatter(lambda *_: seen.append(dict(mpl.rcParams)) or "tick")
        return fig

    assert "tick" in texts(to_svg(plot()))
    assert len(seen) > 2
    assert all(each == before for each in seen)


def test_a_figure_shows_in_a_notebook_and_is_freed_when_dropped():
    open_figures = plt.get_fignums()
    fig = named_plot("a")
    assert isinstance(fig, Figure)
    assert "a" in texts(fig._repr_svg_())
    survivor = weakref.ref(fig)
    del fig
    gc.collect()
    assert survivor() is None
    assert plt.get_fignums() == open_figures


def test_tick_labels_are_plain():
    assert [plain_numbers()(v) for v in (12000, 0.1 + 0.2, -5, -1e-17)] == ["12,000", "0.3", "−5", "0"]


def test_two_figures_in_one_page_share_no_shape():
    def drawn(marker):
        fig, ax = figure()
        ax.plot([0, 1], marker)
        return to_svg(fig)

    first, second = (set(re.findall(r'(?:href="|url\()#([^")]+)', drawn(marker))) for marker in "os")
    assert first and not first & second
    assert drawn("o") == drawn("o")
