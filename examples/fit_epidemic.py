"""Fit the SIR model of an epidemic to noisy daily counts, with the gradient of its solver."""

import numpy as np
from scipy.optimize import minimize

from loopwright import value_and_grad

POPULATION = 10_000.0
STEPS_PER_DAY = 20


def slopes(susceptible, infected, contact, recovery):
    infections = contact * susceptible * infected / POPULATION
    return -infections, infections - recovery * infected


def simulate(contact, recovery, first_cases, days):
    """The number of infected people at the end of each day, by the midpoint method."""
    h = 1.0 / STEPS_PER_DAY
    s, i = POPULATION - first_cases, first_cases
    curve = np.empty(days)
    for day in range(days):
        for _ in range(STEPS_PER_DAY):
            ds, di = slopes(s, i, contact, recovery)
            ds, di = slopes(s + 0.5 * h * ds, i + 0.5 * h * di, contact, recovery)
            s, i = s + h * ds, i + h * di
        curve[day] = i
    return curve


def loss(parameters, counts):
    """Poisson's negative log-likelihood."""
    contact, recovery, first_cases = parameters
    curve = simulate(contact, recovery, first_cases, len(counts))
    return np.mean(curve - counts * np.log(curve))


def main():
    truth = np.array([0.45, 0.15, 5.0])
    counts = np.random.default_rng(0).poisson(simulate(*truth, 90))
    guess, bounds = [0.3, 0.1, 1.0], [(0.01, 2.0), (0.01, 2.0), (0.1, 100.0)]
    fit = minimize(value_and_grad(loss), guess, args=(counts,), jac=True, bounds=bounds)
    print(f"After {fit.nfev} gradients:")
    for name, value, true in zip(("contact", "recovery", "first cases"), fit.x, truth, strict=True):
        print(f"  {name:12} {value:.3f}  (the data were made with {true})")
    assert np.allclose(fit.x, truth, rtol=0.1), fit.message


if __name__ == "__main__":
    main()
