"""The activations of `matmul` in float64, in forms that keep their digits far out in the tails."""

import math

import numpy as np

erfc = np.vectorize(math.erfc)


def sigmoid(x):
    with np.errstate(over="ignore"):
        return 1 / (1 + np.exp(-x))


def gelu_gate(x):
    return erfc(-x / math.sqrt(2)) / 2


def tanh_gate(x):
    return sigmoid(2 * math.sqrt(2 / math.pi) * (x + 0.044715 * x**3))


GATED = {
    "gelu": lambda x: x * gelu_gate(x),
    "gelu_tanh": lambda x: x * tanh_gate(x),
    "silu": lambda x: x * sigmoid(x),
}
ACTIVATIONS = {"relu": lambda x: np.maximum(x, 0), **GATED}
