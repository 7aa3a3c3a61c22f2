"""Distributions have PyTorch's values and gradients, and their samples have the right statistics."""

import math

import numpy as np
import pytest
import torch

import oneflow as flow


def spread(x):
    return x.unsqueeze(-1) * x.unsqueeze(-2) + x.new_tensor(np.eye(3))


# From the module and two positive tensors, of shapes (2, 3) and (3,).
FAMILIES = {
    "bernoulli": lambda d, a, b: d.Bernoulli(a / (a + b)),
    "bernoulli_logits": lambda d, a, b: d.Bernoulli(logits=a - b),
    "beta": lambda d, a, b: d.Beta(a + 0.6, b),
    "categorical": lambda d, a, b: d.Categorical(a * b),
    "categorical_logits": lambda d, a, b: d.Categorical(logits=a - b),
    "dirichlet": lambda d, a, b: d.Dirichlet(a + b),
    "exponential": lambda d, a, b: d.Exponential(a * b),
    "gamma": lambda d, a, b: d.Gamma(a, b),
    "independent": lambda d, a, b: d.Independent(d.Normal(a, b), 1),
    "laplace": lambda d, a, b: d.Laplace(a, b),
    "log_normal": lambda d, a, b: d.LogNormal(a, b / 4),
    "multivariate": lambda d, a, b: d.MultivariateNormal(a, spread(b)),
    "multivariate_precision": lambda d, a, b: d.MultivariateNormal(b, precision_matrix=spread(a)),
    "normal": lambda d, a, b: d.Normal(a, b),
    "one_hot": lambda d, a, b: d.OneHotCategorical(a * b),
    "uniform": lambda d, a, b: d.Uniform(-a, b),
}
QUANTITIES = {
    "mean": lambda p, x: p.mean,
    "mode": lambda p, x: p.mode.detach(),
    "stddev": lambda p, x: p.stddev,
    "entropy": lambda p, x: p.entropy(),
    "log_prob": lambda p, x: p.log_prob(x),
    "expanded": lambda p, x: p.expand((4, *p.batch_shape)).log_prob(x[0]),
    "cdf": lambda p, x: p.cdf(x) * p.icdf(x.sigmoid()),
    "outcomes": lambda p, x: p.enumerate_support(),
}
each_family = pytest.mark.parametrize("name", FAMILIES)


def make(fw, name, seed=0):
    rng = np.random.default_rng(seed)
    leaves = [fw.tensor(rng.uniform(0.4, 2.5, shape), requires_grad=True) for shape in ((2, 3), (3,))]
    return FAMILIES[name](fw.distributions, *leaves), leaves


def observe(fw, value, leaves):
    results = [value]
    if value.requires_grad:
        results += fw.autograd.grad(value.sin().sum(), leaves, materialize_grads=True)
    return [result.detach().numpy() for result in results]


@each_family
def test_values_and_gradients_match_pytorch(name):
    flow.manual_seed(0)
    samples = make(flow, name)[0].sample((5,)).numpy()

    def run(fw, quantity):
        p, leaves = make(fw, name)
        return observe(fw, quantity(p, fw.tensor(samples)), leaves)

    for label, quantity in QUANTITIES.items():
        try:
            expected = run(torch, quantity)
        except NotImplementedError:
            continue
        flow.testing.assert_close(run(flow, quantity), expected, equal_nan=True, msg=f"{label}: {{}}".format)


@pytest.mark.parametrize(
    ("first", "second"),
    [(name, name) for name in FAMILIES] + [(name, "normal") for name in ("uniform", "laplace", "gamma", "beta")],
)
def test_kl_divergence_matches_pytorch(first, second):
    def run(fw):
        (p, own), (q, other) = make(fw, first), make(fw, second, seed=1)
        divergence = fw.distributions.kl_divergence(p, q)
        return observe(fw, divergence.detach() if first == second == "uniform" else divergence, own + other)

    flow.testing.assert_close(run(flow), run(torch))


@each_family
def test_samples_have_the_right_moments_and_entropy(name):
    flow.manual_seed(0)
    (p, leaves), count = make(flow, name), 20_000
    samples = p.sample((count,))
    assert samples.shape == (count, *p.batch_shape, *p.event_shape) and not samples.requires_grad
    assert p.sample((0, 2)).shape == (0, 2, *p.sample().shape)
    pairs = [(-p.log_prob(samples), p.entropy())]
    if not name.startswith("categorical"):
        pairs += [(samples, p.mean), ((samples - p.mean) ** 2, p.variance)]
    for draws, expected in pairs:
        assert ((draws.mean(0) - expected).abs() <= 4.5 * draws.std(0) / math.sqrt(count) + 1e-9).all()
    if p.has_rsample:
        estimate, exact = (
            flow.autograd.grad(x.sum(), leaves, None, True, materialize_grads=True)
            for x in (p.rsample((count,)).mean(0), p.mean)
        )
        flow.testing.assert_close(estimate, exact, rtol=0.1, atol=0.1)


def test_a_gamma_draw_keeps_its_quantile():
    flow.manual_seed(0)
    alpha = flow.tensor([0.05, 0.7, 3.0, 40.0, 999.0, 1001.0, 1e5] * 20, dtype=flow.float64, requires_grad=True)
    draws = flow.distributions.Gamma(alpha, 1.0).rsample()
    (slope,) = flow.autograd.grad(draws.sum(), alpha)
    a, x = torch.tensor(alpha.numpy()), torch.tensor(draws.numpy())
    step = 1e-4 * a.minimum(a.sqrt())
    change = (torch.igamma(a + step, x) - torch.igamma(a - step, x)) / (2 * step)
    np.testing.assert_allclose(slope.numpy(), -change / torch.distributions.Gamma(a, 1.0).log_prob(x).exp(), rtol=1e-4)


def test_impossible_classes():
    d = flow.distributions
    logits = flow.tensor([0.0, -math.inf, 0.0], requires_grad=True)
    masked, even = d.Categorical(logits=logits), d.Categorical(flow.ones(3))
    assert (masked.sample((100,)) != 1).all() and d.kl_divergence(even, masked) == math.inf
    total = masked.entropy() + d.kl_divergence(masked, even)
    assert total.item() == pytest.approx(math.log(3))
    assert flow.autograd.grad(total, logits)[0].tolist() == pytest.approx([0, 0, 0], abs=1e-6)


def test_tiny_concentrations_give_valid_samples():
    beta = flow.distributions.Beta(1e-4, 1e-4)
    samples = beta.sample((1000,))
    assert beta.log_prob(samples).isfinite().all() and 0.4 < samples.mean() < 0.6


@pytest.mark.parametrize("fw", [flow, torch], ids=["oneflow", "torch"])
@pytest.mark.parametrize(
    ("error", "misuse"),
    [
        (ValueError, lambda d, t: d.Normal(0.0, -1.0)),
        (ValueError, lambda d, t: d.Normal([0.0], 1.0)),
        (ValueError, lambda d, t: d.Normal(t([0.0, 0.0]), 1.0).log_prob(t([0.0] * 3))),
        (ValueError, lambda d, t: d.Uniform(1.0, 0.0)),
        (ValueError, lambda d, t: d.Bernoulli()),
        (ValueError, lambda d, t: d.Bernoulli(0.5).log_prob(t(0.5))),
        (ValueError, lambda d, t: d.Categorical(t([1.0]), t([1.0]))),
        (ValueError, lambda d, t: d.Categorical(t([2.0, -1.0]))),
        (ValueError, lambda d, t: d.Categorical(logits=t([math.nan, 0.0]))),
        (ValueError, lambda d, t: d.Categorical(t([1.0, 1.0])).log_prob(t(2))),
        (ValueError, lambda d, t: d.MultivariateNormal(t([0.0]), t([[-1.0]]))),
        (NotImplementedError, lambda d, t: d.Bernoulli(0.5).rsample()),
        (NotImplementedError, lambda d, t: d.kl_divergence(d.Bernoulli(0.5), d.Normal(0.0, 1.0))),
    ],
)
def test_misuse(fw, error, misuse):
    with pytest.raises(error):
        misuse(fw.distributions, fw.tensor)


@pytest.mark.parametrize("fw", [flow, torch])
def test_a_constraint_of_ones_own(fw):
    class Even(fw.distributions.constraints.Constraint):
        def check(self, value):
            return value % 2 == 0

    class OnEvens(fw.distributions.Normal):
        support = Even()

    assert OnEvens(0.0, 1.0).log_prob(fw.tensor(2.0)).item() == pytest.approx(-2.9189385)
    with pytest.raises(ValueError, match="Even"):
        OnEvens(0.0, 1.0).log_prob(fw.tensor(1.0))
    assert fw.distributions.Bernoulli(0.5).support.is_discrete and not OnEvens.support.is_discrete


@pytest.mark.parametrize("fw", [flow, torch])
def test_a_covariance_must_be_symmetric(fw):
    with pytest.raises(ValueError, match=r"symmetric|PositiveDefinite"):
        fw.distributions.MultivariateNormal(fw.zeros(2), fw.tensor([[1, 0.5], [0, 1]]))
