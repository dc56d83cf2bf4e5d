"""Tables as users give them: what is handled, and what is refused with its cause."""

import numpy as np
import pandas as pd
import pymc as pm
import pytest
from hypothesis import given
from hypothesis import strategies as st

from calibration import InputError, Meter, Prior, build_model
from calibration.koh.tables.reading import read_meter


def read(observations, runs, **options):
    return read_meter(Meter("z", observations, runs, **options), "", "matern52")


@given(st.integers(0, 10**6), st.sampled_from([0, 1e-12, 1e-7, 1e-4]))
def test_the_grid_is_found_whatever_the_order_and_rounding(toy, seed, rounding):
    rng, runs = np.random.default_rng(seed), toy.runs()
    clean, _ = read(toy.observations(), runs)
    runs["x"] += 10 * rounding * rng.uniform(-1, 1, len(runs))
    data, notes = read(toy.observations(), runs.sample(frac=1, random_state=seed))
    assert data.is_grid
    assert not notes
    np.testing.assert_array_equal(data.y, clean.y)
    np.testing.assert_array_equal(data.x, data.sites)


def test_coarsely_rounded_observations_join_their_periods(toy):
    x = toy.x + 0.0437
    data, _ = read(toy.observations(x.round(1)), toy.runs(x=x))
    np.testing.assert_array_equal(data.x[:, 0], x)


def test_observations_between_periods_stay_where_they_are(toy):
    data, _ = read(toy.observations(np.array([1.0, 4.0, 7.0])), toy.runs())
    np.testing.assert_array_equal(data.x[:, 0], [1, 4, 7])


def test_close_periods_are_not_merged(toy):
    assert read(toy.observations(), toy.runs(5, np.linspace(0, 10, 900) ** 2 / 10))[0].y.shape == (5, 900)


def test_names_match_in_any_case_and_the_output_can_be_named(toy):
    data, _ = read(toy.observations()[["x", "y"]].rename(columns={"x": " X"}), toy.runs(), output="Y")
    assert (data.output, data.inputs, data.parameters) == ("y", [" X"], ["a", "b"])


@pytest.mark.parametrize(
    ("change", "note", "shape"),
    [
        (lambda runs: pd.concat([runs, runs.iloc[:9]]), "repeat another", (16, 9)),
        (lambda runs: runs.assign(c=4.0), "'c' is 4 in every run", (16, 9)),
        (lambda runs: runs.assign(run=runs.index // 9), "labels the runs", (16, 9)),
        (lambda runs: runs.assign(y=runs["y"].mask(runs.index == 3)), "lack some periods", (15, 9)),
    ],
)
def test_runs_with_one_right_reading_are_mended_with_a_note(toy, change, note, shape):
    data, notes = read(toy.observations(), change(toy.runs()))
    assert (data.y.shape, data.parameters) == (shape, ["a", "b"])
    assert note in " ".join(each.text for each in notes)


def test_an_observation_without_a_value_is_left_out_with_its_weight(toy):
    observations = toy.observations()
    observations.loc[2, "y"] = np.nan
    data, notes = read(observations, toy.runs(), noise_weights=np.arange(1, 10))
    assert data.noise_weights.tolist() == [1, 2, 4, 5, 6, 7, 8, 9]
    assert "rows 2" in notes[0].text


def text_in(table, column):
    table = table.astype({column: object})
    table.loc[4, column] = "high"
    return table


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda o, r: (o, text_in(r, "a")), "row 4, column 'a': 'high' is not a number"),
        (lambda o, r: (o.assign(x=o["x"].mask(o.index == 1)), r), "row 1, column 'x'.* no value"),
        (lambda o, r: (o, r.assign(y=1.0)), "output is the same in every row"),
        (lambda o, r: (o, r[r["x"] == 5]), "runs cannot say what it does"),
        (lambda o, r: (o, pd.concat([r, r.iloc[:1].assign(y=99.0)])), "give different outputs"),
        (lambda o, r: (o, r.iloc[:27]), "3 distinct runs are too few for 2 parameters"),
        (lambda o, r: (o.rename(columns={"x": "xx"}), r), "'xx' is not in The runs. Did you mean 'x'"),
        (lambda o, r: (o.assign(angle=o["x"] % 2), r), "--discrepancy-input angle"),
        (lambda o, r: (o, r[["y", "x"]]), "no parameter to calibrate"),
        (lambda o, r: (r.add_prefix("sim_"), o), "share no column name"),
        (lambda o, r: (o, r.assign(days=30 + r["x"])), "'days': it follows the inputs"),
        (lambda o, r: (o.assign(month="Jan"), r.assign(month="Jan")), "'month': it holds text"),
        (lambda o, r: (o.iloc[:0], r), "no observation"),
        (lambda o, r: (o.assign(y=o["y"] * 3.412), r), "same unit"),
        (lambda o, r: (o.assign(y=o["y"] / 1000), r), "same unit"),
        (lambda o, r: (o.assign(x=32 + 1.8 * o["x"]), r), "No run comes near the observations in 'x'"),
        (lambda o, r: (pd.concat([o] * 200), r), "limit of 1,000"),
        (lambda o, r: (o.to_numpy(), r), "must be a pandas DataFrame"),
    ],
)
def test_bad_tables_are_refused_with_the_cause(toy, change, message):
    with pytest.raises(InputError, match=message):
        build_model(*change(toy.observations(), toy.runs()))


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"priors": {"a": (0, 6)}}, "outside the runs"),
        ({"priors": {"a": pm.Normal.dist(2, 2)}}, "outside the runs"),
        ({"priors": {"a": "wide"}}, "not a prior on one number"),
        ({"priors": {"a": 20.0}}, "fixed at 20, outside the runs"),
        ({"covariance": np.eye(8)}, "each of the 9 observations"),
        ({"covariance": np.ones((9, 9)) - 2 * np.eye(9)}, "no covariance"),
        ({"covariance": np.eye(9), "noise_weights": np.ones(9)}, "not both"),
        ({"degrees_of_freedom": 1}, "above 2"),
        ({"extra_inputs": ["x"]}, "both see it already"),
        ({"basis": True, "method": "joint"}, "A basis fits its own kernels"),
        ({"covariances": 1}, "Did you mean 'covariance'"),
        ({"kernel": pm.gp.cov.ExpQuad(2, 1)}, "input_dim=3, for x, a, b"),
        ({"priors": {"roh": 1}}, "Did you mean 'rho'"),
        ({"priors": {"lambda": -1}}, "cannot be fixed at -1"),
        ({"priors": {"eta_length_theta": [1.0]}}, "2 elements"),
        ({"kernel": "cubic"}, "no kernel 'cubic'"),
        ({"method": "fast"}, "no method 'fast'"),
        ({"discrepancy": "yes"}, "Give 'gp'"),
        ({"discrepancy": pm.gp.cov.ExpQuad(2, 1)}, "input_dim=1"),
    ],
)
def test_bad_options_are_refused_with_the_cause(toy, options, message):
    with pytest.raises(InputError, match=message):
        build_model(toy.observations(), toy.runs(), **options)


def test_a_few_observations_outside_the_runs_are_only_reported(toy):
    observations = toy.observations()
    observations.loc[[0, 5], "y"] = [20, 200]
    assert (
        build_model(observations, toy.runs()).problem.notes[0].startswith("1 of the 9 observations of 'y' lies above")
    )


def test_priors_default_to_the_runs_and_may_reach_a_little_past_them(toy):
    runs = toy.runs()
    priors = build_model(toy.observations(), runs, priors={"a": (1, 3)}).problem.priors
    assert priors == {"a": Prior.uniform(1, 3), "b": Prior.uniform(runs["b"].min(), runs["b"].max())}


def test_the_callers_tables_are_not_changed(toy):
    observations, runs = toy.observations(), toy.runs().assign(c=1.0)
    before = runs.copy()
    build_model(observations, runs)
    pd.testing.assert_frame_equal(runs, before)
    assert not runs.attrs
