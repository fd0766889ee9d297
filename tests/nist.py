"""NIST's nonlinear regression problems, for the solver's test and its benchmark."""

import json

import numpy as np
from scipy.optimize import least_squares

from rigside_models.levenberg import solve

SOLVERS = {
    "rigside": lambda residuals, start: solve(residuals, start).parameters,
    "SciPy": lambda residuals, start: (
        least_squares(residuals, start, method="lm", ftol=1e-15, xtol=1e-15, gtol=1e-15, max_nfev=100_000).x
    ),
}
_MATHS = {name: getattr(np, name) for name in ("exp", "sin", "cos", "arctan", "pi")} | {"__builtins__": {}}


def starts(folder):
    """Each start's name, residuals, first parameters and certified parameters."""
    for name, facts in json.loads((folder / "certified.json").read_text()).items():
        residuals = _residuals(facts["model"], np.loadtxt(folder / f"{name}.dat", skiprows=60))
        for start in "start1", "start2":
            yield f"{name} {start}", residuals, facts[start], facts["certified"]


def reaches(solver, residuals, start, certified):
    """Whether every parameter is right to four digits."""
    with np.errstate(all="ignore"):
        return np.allclose(solver(residuals, start), certified, rtol=1e-4, atol=0)


def _residuals(model, table):
    left, right = model.split(" = ")
    y, *x = table.T
    observed, formula = np.log(y) if left == "log[y]" else y, compile(right, "model", "eval")
    known = _MATHS | {"x": x[0], "x1": x[0], "x2": x[-1]}
    return lambda b: eval(formula, known, {f"b{n}": value for n, value in enumerate(b, 1)}) - observed
