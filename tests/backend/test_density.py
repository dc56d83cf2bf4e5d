import os
import pickle
import subprocess
import sys

import numpy as np
import pymc as pm
import pytensor
import pytensor.tensor as pt
import pytest
from pymc.gp import cov
from pytensor.compile.ops import wrap_py

from calibration.backend import density, kernels
from calibration.backend.density import Density
from calibration.backend.fingerprint import fingerprint
from calibration.backend.graph import INTERPRETED, log_density
from simulators.jit import jit


@jit
def bowl(x, centre):
    value, gradient = 0.0, np.empty(len(x))
    for i in range(len(x)):
        value, gradient[i] = value - (x[i] - centre[i]) ** 2 / 2, centre[i] - x[i]
    return value, gradient


def priors():
    scale = pm.HalfCauchy("scale", 2)
    pm.StudentT("t", pm.Gamma("nu", 2, 0.1), sigma=scale, observed=[0.3, -4.0])
    pm.Beta("share", 1, 0.1, shape=2)
    pm.Uniform("u", 1, 3)
    pm.TruncatedNormal("cut", pm.Laplace("centre", 0, 1), 1, lower=0)
    pm.NormalMixture("mixed", [0.3, 0.7], pt.stack([scale, -scale]), 1, observed=[0.5, 2.0])


def functions():
    x = pm.Normal("x", shape=3)
    positive = 1 + x**2
    terms = [f(x) for f in (pt.sinh, pt.cosh, pt.tanh, pt.arcsinh, pt.sin, pt.cos, pt.expm1, pt.softplus, pt.abs)]
    terms += [f(positive) for f in (pt.log, pt.log1p, pt.sqrt, pt.reciprocal, pt.gammaln)]
    terms += [positive**x, x**3, pt.log1mexp(-positive), pt.maximum(x, 0.1), pt.clip(x, -0.2, 0.2), pt.sign(x) * x]
    terms += [pt.switch((x > 0) & ~pt.isnan(x), x * x, -x), x / positive, pt.neq(x, 0) * x]
    pm.Potential("terms", pt.stack(terms) * np.arange(1, len(terms) + 1)[:, None])


def indexing():
    x, y = pm.Normal("x", shape=(2, 3)), pm.LogNormal("y", pytensor.shared(np.zeros(3)))
    joined = pt.concatenate([x.T.ravel(), y[[2, 0, 2]], pt.full(2, y[1])])
    changed = joined[1:4].inc(y)[[0, 5]].set(x[:, 1] * 2)
    pm.Potential("bowl", log_density(bowl, changed, pytensor.shared(np.arange(11.0))))
    pm.Potential("products", pt.sin(x @ y).sum() + x.prod(axis=0) @ y + x.max())


@pytensor.config.change_flags(cxx="")
def assert_matches_pymc(model):
    ours, logp, dlogp = Density(model), model.compile_logp(mode=INTERPRETED), model.compile_dlogp(mode=INTERPRETED)
    for position in ours.start + np.random.default_rng(0).normal(size=(3, ours.size)):
        point = {name: position[index] for name, index in ours.places.items()}
        assert ours(position)[0] == pytest.approx(logp(point), rel=1e-10)
        np.testing.assert_allclose(ours(position)[1], dlogp(point), rtol=1e-7, atol=1e-8)


@pytest.mark.parametrize("build", [priors, functions, indexing])
def test_the_tape_matches_pymc_and_compiles_no_graph(build, monkeypatch):
    monkeypatch.delattr(density, "_compiled")
    with pm.Model() as model:
        build()
    assert_matches_pymc(model)


def test_the_tape_is_stable_in_far_tails_and_rejects_what_is_impossible():
    with pm.Model() as model:
        pm.Beta("share", 1, 0.1)
        pm.Normal("y", 0, pm.Normal("sd", 1), observed=0.0)
    ours = Density(model)
    assert ours(np.array([90.0, 1.0]))[0] - ours(np.array([80.0, 1.0]))[0] == pytest.approx(-1)
    assert ours(np.array([0.0, -1.0]))[0] == -np.inf


def test_a_graph_with_linear_algebra_is_compiled_and_matches_pymc():
    with pm.Model() as model:
        x = pm.Normal("x")
        pm.Potential("root", pt.linalg.cholesky(np.eye(2) + x**2)[1, 0] + log_density(bowl, [x], np.ones(1)))
    assert_matches_pymc(model)


def test_a_compiled_node_pickles_and_runs_under_pytensors_own_backend():
    x = pt.vector()
    x, value = pickle.loads(pickle.dumps((x, log_density(bowl, x, np.ones(2)))))
    assert pytensor.function([x], value, mode="NUMBA")([3.0, 1.0]) == -2


def test_the_fingerprint_tells_different_graphs_apart_and_no_others():
    def of(build):
        x, y = pt.vector(), pt.vector()
        return fingerprint([x, y], [build(x, y)])

    builds = [
        lambda x, y: x - y,
        lambda x, y: y - x,
        lambda x, y: x + y,
        lambda x, y: x + 1.0,
        lambda x, y: x + 1.0000001,
        lambda x, y: x[1:],
        lambda x, y: x[:1],
        lambda x, y: pt.outer(x, y).sum(axis=0),
        lambda x, y: pt.outer(x, y).sum(axis=1),
        lambda x, y: pt.linalg.cholesky(pt.outer(x, y), lower=True),
        lambda x, y: pt.linalg.cholesky(pt.outer(x, y), lower=False),
    ]
    assert len({of(build) for build in builds} - {None}) == len(builds)
    assert [of(build) for build in builds] == [of(build) for build in builds]
    assert of(lambda x, y: wrap_py([pt.dvector], [pt.dvector])(np.sort)(x)) is None


def test_kernels_come_apart_and_stay_exact_far_from_zero():
    rough, noise = cov.Matern12(1, 2.0), cov.WhiteNoise(0.5)
    assert list(kernels.leaves(3.0 * rough + noise)) == [rough, 3.0, noise]
    x = 1e9 + np.array([[0.0], [1.0]])
    found = kernels.sharpened(3.0 * rough + noise, noise=False)(x).eval(mode=INTERPRETED)
    np.testing.assert_allclose(found, 3 * np.exp([[0, -0.5], [-0.5, 0]]), rtol=1e-14)


def test_pytensor_imports_though_its_cache_cannot_be_written(tmp_path):
    (tmp_path / "file").touch()
    script = "from calibration.backend import cache; cache.ensure_writable(); import pytensor as p; "
    script += "print(p.config.floatX, p.config.base_compiledir)"
    environment = os.environ | {"PYTENSOR_FLAGS": f"floatX=float32,base_compiledir={tmp_path.as_posix()}/file/cache"}
    precision, folder = subprocess.check_output([sys.executable, "-c", script], env=environment, text=True).split()
    assert precision == "float32"
    assert not os.path.lexists(folder)
