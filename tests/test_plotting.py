import re

from calibration.plotting import figure, to_svg


def test_two_figures_in_one_page_share_no_shape():
    def drawn(marker):
        fig, ax = figure()
        ax.plot([0, 1], marker)
        return to_svg(fig)

    first, second = (set(re.findall(r'(?:href="|url\()#([^")]+)', drawn(marker))) for marker in "os")
    assert first and not first & second
    assert drawn("o") == drawn("o")
