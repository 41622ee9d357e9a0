import numpy as np
import pytest
from scipy.integrate import solve_ivp
from scipy.optimize import curve_fit, minimize

from ngjit import ngjit


@ngjit
def rosenbrock(x, steepness):
    return np.sum(steepness * (x[1:] - x[:-1] ** 2) ** 2 + (1 - x[:-1]) ** 2)


@ngjit
def rosenbrock_gradient(x, steepness):
    valley = x[1:] - x[:-1] ** 2
    gradient = np.zeros_like(x)
    gradient[:-1] = -4 * steepness * x[:-1] * valley - 2 * (1 - x[:-1])
    gradient[1:] += 2 * steepness * valley
    return gradient


@ngjit
def van_der_pol(t, state, mu):
    x, v = state
    return [v, mu * (1 - x * x) * v - x + 0.1 * t]


@ngjit
def van_der_pol_jacobian(t, state, mu):
    x, v = state
    return np.array([[0, 1], [-2 * mu * x * v - 1, mu * (1 - x * x)]])


@pytest.mark.parametrize(("method", "steepness"), [("BFGS", 100.0), ("L-BFGS-B", 50.0)])
def test_minimize_with_a_gradient(method, steepness):
    result = minimize(rosenbrock, np.zeros(6), (steepness,), method, jac=rosenbrock_gradient)
    assert result.success
    np.testing.assert_allclose(result.x, 1, atol=1e-4)
    assert rosenbrock.cache_info().misses == rosenbrock_gradient.cache_info().misses == 1


def test_solve_ivp_takes_the_steps_that_it_takes_with_numpy():
    """The solver keeps earlier results, so none may be overwritten by a later call."""

    def solve(field, jacobian):
        return solve_ivp(field, (0, 5), [2.0, 0.0], "Radau", jac=jacobian, args=(20.0,))

    ours = solve(van_der_pol, van_der_pol_jacobian)
    theirs = solve(van_der_pol.py_func, van_der_pol_jacobian.py_func)
    assert ours.success
    np.testing.assert_array_equal(ours.t, theirs.t)
    np.testing.assert_array_equal(ours.y, theirs.y)
    assert van_der_pol.cache_info().misses <= 2  # t is a float at first, then a NumPy scalar


def test_solve_ivp_reads_the_attributes_of_an_event():
    @ngjit
    def height(t, state):
        return state[0]

    height.terminal = True
    fall = solve_ivp(lambda t, state: [state[1], -10], (0, 9), [5.0, 0.0], events=height)
    assert fall.t[-1] == pytest.approx(1)


def test_curve_fit_counts_parameters_from_the_signature():
    @ngjit
    def decay(t, amplitude, rate):
        return amplitude * np.exp(-rate * t)

    t = np.linspace(0, 4, 20)
    np.testing.assert_allclose(curve_fit(decay, t, 2.5 * np.exp(-1.3 * t))[0], [2.5, 1.3])
