"""A Gaussian process, to look at or to fit."""

from numpy.typing import ArrayLike

from calibration.gp import regression
from calibration.gp.specification import Specification


class GaussianProcess(Specification):
    """A prior on functions, y = mean(x) + f(x) + noise.

    Args:
        kernel: `"squared-exponential"`, `"matern12"`, `"matern32"`, `"matern52"`, `"periodic"`, `"linear"` or
            `"noise"`, or several joined by + and *; a PyMC kernel; or a function from hyperparameters to one.
        mean: None for zero, a number, `"constant"`, `"linear"`, a PyMC mean, or a function `mean(x, **hyperparameters)`
            written with PyTensor's operations.
        jitter: A variance added to the diagonal, besides `noise`².
        order: Puts periodic and squared-exponential kernels of one input in state-space form, of this order.
        **hyperparameters: Each is a number (fixed), `Optimised(start)`, or a `Prior` or PyMC distribution (sampled); or
            a list of these, one for each input. `noise` is the sd of the readings. What is left out is optimised.
    """

    def fit(
        self, x: ArrayLike, y: ArrayLike, *, seed: int = 0, draws: int = 500, chains: int = 4
    ) -> regression.Regression:
        """Condition on readings y (N,), in which NaN is missing, at x (N,) or (N, d). See `regress`."""
        return regression.fit(self, x, y, seed=seed, draws=draws, chains=chains)
