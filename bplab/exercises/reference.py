"""The right answers. `mistakes` are replacements in this text."""

import numpy as np
from numpy import ndarray as Array

from bplab.exercises.variants import COMMON_ACTIVATION

# `bind_activation` replaces these two with a student's own.
hidden, hidden_slope = COMMON_ACTIVATION, COMMON_ACTIVATION.compute_derivative


def logistic(z: Array) -> Array:
    return 1 / (1 + np.exp(-z))


def slope(A: Array, kind: str, a: float, b: float = 1) -> Array:
    if kind == "logistic":
        return a * A * (1 - A)  # 5.9
    return a * b * (1 - (A / a) ** 2)


def forward(x: Array, v: Array, gamma: Array, w: Array, theta: Array, a: float) -> tuple:
    b = logistic(a * (x @ v - gamma))
    y_hat = logistic(a * (b @ w - theta))  # 5.3
    return b, y_hat


def mean_error(y_hat: Array, y: Array) -> float:
    squares = (y_hat - y.reshape(y_hat.shape)) ** 2
    E_k = squares.sum(axis=1) / 2  # 5.4
    E = E_k.mean()  # 5.16
    return E


def output_term(y_hat: Array, y: Array, a: float) -> Array:
    g = a * y_hat * (1 - y_hat) * (y - y_hat)  # 5.10
    return g


def hidden_term(b: Array, w: Array, g: Array, a: float) -> Array:
    e = a * b * (1 - b) * (w @ g)  # 5.15
    return e


def bp_step(
    x: Array, y: Array, v: Array, gamma: Array, w: Array, theta: Array, a: float, eta: float
) -> tuple:
    b = logistic(a * (x @ v - gamma))
    y_hat = logistic(a * (b @ w - theta))  # 5.3
    g = a * y_hat * (1 - y_hat) * (y - y_hat)  # 5.10
    e = a * b * (1 - b) * (w @ g)  # 5.15
    delta_w = eta * np.outer(b, g)  # 5.11
    delta_theta = -eta * g  # 5.12
    delta_v = eta * np.outer(x, e)  # 5.13
    delta_gamma = -eta * e  # 5.14
    return v + delta_v, gamma + delta_gamma, w + delta_w, theta + delta_theta  # 5.5


def gradients(X: Array, Y: Array, W1: Array, b1: Array, W2: Array, b2: Array, loss: str) -> tuple:
    m = X.shape[1]
    Z1 = W1 @ X + b1
    A1 = hidden(Z1)
    Z2 = W2 @ A1 + b2
    A2 = logistic(Z2)
    dZ2 = A2 - Y
    if loss == "squared":
        dZ2 = dZ2 * A2 * (1 - A2)
    dZ1 = (W2.T @ dZ2) * hidden_slope(Z1)
    dW1 = dZ1 @ X.T / m
    db1 = dZ1.sum(axis=1, keepdims=True) / m
    dW2 = dZ2 @ A1.T / m
    db2 = dZ2.sum(axis=1, keepdims=True) / m
    return dW1, db1, dW2, db2


def annealed_rates(start: float, halfway: float, epochs: int) -> Array:
    n = np.arange(epochs)
    divisors = 1 + n / halfway
    return start / divisors


def train_network(
    X: Array, Y: Array, W1: Array, b1: Array, W2: Array, b2: Array, rates: list, batch_size: int
) -> tuple:
    m = X.shape[1]
    for eta in rates:
        for start in range(0, m, batch_size):
            batch = slice(start, start + batch_size)
            dW1, db1, dW2, db2 = gradients(X[:, batch], Y[:, batch], W1, b1, W2, b2, "cross-entropy")
            W1 = W1 - eta * dW1
            b1 = b1 - eta * db1
            W2 = W2 - eta * dW2
            b2 = b2 - eta * db2
    return W1, b1, W2, b2
