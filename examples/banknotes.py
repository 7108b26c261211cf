"""Tell forged banknotes from real ones by four measurements.

    python examples/banknotes.py banknotes.csv

The file is UCI's banknote authentication data, with a header row: four numbers, then 0 or 1.
This is a Keras program: it also runs with `import keras` in place of the glassnet import.
"""

import argparse

import numpy as np
from sklearn.model_selection import train_test_split

from glassnet import keras

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("table")
parser.add_argument("--epochs", type=int, default=40)
given = parser.parse_args()
keras.utils.set_random_seed(0)

notes = np.loadtxt(given.table, delimiter=",", skiprows=1)
x_train, x_test, y_train, y_test = train_test_split(notes[:, :4], notes[:, 4], test_size=0.4)

model = keras.models.Sequential()
model.add(keras.layers.Dense(8, input_shape=(4,), activation="relu"))
model.add(keras.layers.Dense(1, activation="sigmoid"))
model.compile(optimizer="adam", loss="binary_crossentropy", metrics=["accuracy"])
model.fit(x_train, y_train, epochs=given.epochs)
loss, accuracy = model.evaluate(x_test, y_test, verbose=2)
