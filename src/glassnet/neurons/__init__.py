"""The parts of a network by hand: one neuron, the perceptron's rule, one convolution."""

from glassnet.neurons.convolution import KERNELS, convolve, max_pool
from glassnet.neurons.neuron import McCullochPitts, Neuron
from glassnet.neurons.perceptron import Perceptron

__all__ = ["KERNELS", "McCullochPitts", "Neuron", "Perceptron", "convolve", "max_pool"]
