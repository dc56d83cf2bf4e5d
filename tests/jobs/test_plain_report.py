import numpy as np

import calibration as koh


def test_a_regression_reports_its_hyperparameters(tmp_path):
    x = np.linspace(0, 3, 12)
    fit = koh.regress(x, np.sin(x), sd=1.25, length=0.875, noise=0.1)
    page = fit.report(tmp_path).read_text("utf-8")
    assert all(text in page for text in ("12 points", "1.25", "0.875", "its 90% band"))
