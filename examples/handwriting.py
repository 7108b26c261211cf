"""Read MNIST's handwritten digits with a small convolutional network.

    python examples/handwriting.py                 # downloads MNIST once
    python examples/handwriting.py --data mnist/   # or a folder of IDX files, or mnist.npz
    glassnet explain handwriting.keras seven.png

This is a Keras program: without --data it also runs with `import keras` in place of the glassnet import.
"""

import argparse

from glassnet import keras

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("--data", default="mnist.npz")
parser.add_argument("--epochs", type=int, default=5)
parser.add_argument("--out", default="handwriting.keras")
given = parser.parse_args()
keras.utils.set_random_seed(0)

(x_train, y_train), (x_test, y_test) = keras.datasets.mnist.load_data(given.data)
x_train, x_test = x_train[..., None] / 255, x_test[..., None] / 255
y_train, y_test = keras.utils.to_categorical(y_train), keras.utils.to_categorical(y_test)

model = keras.models.Sequential(
    [
        keras.Input(x_train.shape[1:]),
        keras.layers.Conv2D(16, (3, 3), activation="relu"),
        keras.layers.MaxPooling2D(pool_size=(2, 2)),
        keras.layers.Flatten(),
        keras.layers.Dense(96, activation="relu"),
        keras.layers.Dropout(0.4),
        keras.layers.Dense(10, activation="softmax"),
    ]
)
model.compile(optimizer="adam", loss="categorical_crossentropy", metrics=["accuracy"])
model.fit(x_train, y_train, epochs=given.epochs)
loss, accuracy = model.evaluate(x_test, y_test, verbose=2)
model.save(given.out)

answer = keras.models.load_model(given.out).predict(x_test[:1]).argmax()
print(f"The saved model reads the first test digit, a {y_test[0].argmax()}, as a {answer}.")
