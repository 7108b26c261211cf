"""The parts of a network by hand: one neuron, the perceptron's rule, one convolution."""

from glassnet.keras.neurons.convolution import KERNELS, convolve, max_pool
from glassnet.keras.neurons.neuron import McCullochPitts, Neuron
from glassnet.keras.neurons.perceptron import Perceptron

__all__ = ["KERNELS", "McCullochPitts", "Neuron", "Perceptron", "convolve", "max_pool"]
