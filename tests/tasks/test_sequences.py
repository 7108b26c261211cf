import csv
import itertools
import json

import av
import numpy as np
import pytest
import sacrebleu
import timm
import torch
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image

import glassnet as gn
from glassnet.tasks.text.decoder import END, Decoder
from glassnet.tasks.text.pairs import read_pairs
from glassnet.tasks.text.subwords import Subwords, tidy
from glassnet.tasks.video.clips import read_clip

WORDS = {"red": "rouge", "cat": "chat", "big": "énorme", "dog": "chien", "sun": "soleil", "old": "âgé"}


def phrases(count, seed):
    """The translation turns the order round, so the attention must too."""
    draws = np.random.default_rng(seed)
    sources = [draws.permutation(list(WORDS))[: draws.integers(2, 5)] for _ in range(count)]
    return [(" ".join(s) + ".", " ".join(WORDS[w] for w in s[::-1]).capitalize() + " !") for s in sources]


@pytest.fixture(scope="module")
def translator():
    return gn.train(phrases(1200, 0), task="translate", epochs=4).model


@pytest.fixture
def small_backbone(monkeypatch):
    """A tiny network with random weights stands in for the download."""
    create = timm.create_model
    monkeypatch.setattr(timm, "create_model", lambda name, pretrained, **options: create(name, **options))
    return "timm:test_resnet"


SUBWORDS = Subwords.learn(["l'eau est là", "<s> the water"] * 5, 300)


@given(st.text().map(tidy))
def test_any_text_survives_its_subwords(text):
    (numbers,) = SUBWORDS.encode([text])
    assert min(numbers) > END
    assert SUBWORDS.decode(numbers) == text.replace("\ufffd", "").strip()
    assert "".join(word for word, _ in SUBWORDS.words(numbers)).replace(" ", "") == "".join(
        text.replace("\ufffd", "").split()
    )


@torch.no_grad()
def test_a_wide_beam_finds_the_best_sentence_and_a_narrow_one_is_greedy():
    decoder, memory = Decoder(6, 8, 0).eval(), torch.randn(4, 3, 8)
    sentences = [[*s, END][:3] for n in (1, 2, 3) for s in itertools.product((3, 4, 5), repeat=n)]
    for source, wide, greedy in zip(
        memory[:, None], *(decoder.search(memory, beam=b, longest=3) for b in (64, 1)), strict=True
    ):
        scores = [decoder(source, torch.tensor([s])).log_softmax(1)[range(len(s)), s].mean() for s in sentences]
        assert wide == [word for word in sentences[np.argmax(scores)] if word != END]
        assert greedy == (decoder(source, torch.tensor([greedy]))[:, 3:].argmax(1) + 3).tolist()


def test_translations_are_right_ordinary_text_and_scored_by_sacrebleu(translator):
    sources, targets = zip(*phrases(60, 1), strict=True)
    outputs = translator.predict(list(sources)).values
    assert np.mean([a == b for a, b in zip(outputs, targets, strict=True)]) > 0.8
    assert outputs[:8] == [translator.predict(source).values[0] for source in sources[:8]]
    others = [target.replace("chat", "Minou") for target in targets]
    scores = gn.evaluate(translator, list(zip(sources, others, strict=True)))
    assert scores.bleu == pytest.approx(sacrebleu.corpus_bleu(outputs, [others], lowercase=True).score)
    assert scores.interval[0] < scores.bleu < scores.interval[1]


def test_attention_is_a_share_of_each_source_word(translator):
    (item,) = gn.explain(translator, "red cat sun.").items
    assert (item.source, item.output) == (["red", "cat", "sun", ".", "(end)"], ["Soleil", "chat", "rouge", "!"])
    np.testing.assert_allclose(item.weights.sum(1), 1, atol=1e-5)


def test_awkward_lines_keep_their_places_and_decoding_ends(translator, run, tmp_path):
    (tmp_path / "in.txt").write_text("red cat.\n\n猫\nred 🐈 cat.\n" + "old dog " * 300, encoding="utf-8")
    model = translator.save(tmp_path / "m.safetensors")
    status, out, notes = run("predict", model, "in.txt", "--beam", 1, "--json")
    values = [row["value"] for row in json.loads(out)]
    assert status == 0 and values[:4] == ["Chat rouge !", "", "", "Chat rouge !"] and "chien" in values[4].lower()
    assert "never seen" in notes and "in parts" in notes
    assert run("explain", model, "red cat.")[0] == 0 and (tmp_path / "explanation.png").exists()
    assert "No such file" in run("predict", model, "gone.txt")[2]
    assert "The beam is 0" in run("predict", model, "red cat.", "--beam", 0)[2]


def test_pairs_read_the_same_however_they_were_saved(tmp_path):
    pairs = [('"Ah" is a word.', "« Ah », dit-il"), ("Yes, go; now", '"Oui"'), ("One", "Un")]
    plain = "".join(f"{a}\t{b}\n" for a, b in pairs)
    (tmp_path / "a.tsv").write_text(plain, encoding="utf-8")
    (tmp_path / "b.txt").write_text(
        "Phrases\n\nEnglish\tFrench\n" + plain.replace("\n", "\tCC-BY\r\n\n"), encoding="utf-8-sig"
    )
    (tmp_path / "c.tsv").write_text(
        "".join(f"{i}\t{a}\t{i}9\t{b}\n" for i, (a, b) in enumerate(pairs)), encoding="utf-8"
    )
    for name, separator in (("d.tsv", "\t"), ("e.csv", ","), ("f.csv", ";")):
        with (tmp_path / name).open("w", newline="", encoding="utf-8") as file:
            csv.writer(file, delimiter=separator).writerows([("source", "target"), *pairs])
    for path in sorted(tmp_path.iterdir()):
        read = read_pairs(path)["all"]
        assert (list(zip(read.sources, read.targets, strict=True)), read.skipped) == (pairs, ()), path.name


def test_captions_depend_on_the_photo(small_backbone, run, tmp_path):
    draws, colours = np.random.default_rng(0), {"red": (220, 30, 30), "blue": (30, 30, 220), "green": (30, 200, 30)}
    for split, count in (("train", 60), ("test", 12)):
        rows = ["Image;Caption;Words", "gone.png;A photo .;A lost photo ."]
        for i, colour in zip(range(count), itertools.cycle(colours), strict=False):
            Image.fromarray(np.uint8(colours[colour] + draws.integers(-25, 25, (64, 64, 3)))).save(
                tmp_path / f"{split}{i}.png"
            )
            rows += [f"{split}{i}.png;A photo .;A {colour} wall , painted {colour} ."] * 2
        (tmp_path / f"{split}.csv").write_text("\n".join(rows))
    options = "--task", "caption", "--target", "words", "--net", small_backbone, "--size", 64, "--epochs", 12
    status, out, _ = run("train", "train.csv", "--test", "test.csv", *options, "--json")
    scores = json.loads(out)["test"]
    assert status == 0 and scores["bleu"] > 95 and max(scores["baselines"].values()) < 60
    assert (scores["n"], len(scores["skipped"])) == (12, 1)
    assert json.loads(run("evaluate", "model.safetensors", "test.csv", "--json")[1])["bleu"] == scores["bleu"]
    assert run("predict", "model.safetensors", "test1.png")[1] == "test1.png\tA blue wall, painted blue.\n"
    (item,) = json.loads(run("explain", "model.safetensors", "test0.png", "--json")[1])["items"]
    assert item["words"][:3] == ["A", "red", "wall"]
    np.testing.assert_allclose(np.sum(item["attention"], axis=(1, 2)), 1, atol=1e-5)


def film(path, frames):
    path.parent.mkdir(parents=True, exist_ok=True)
    if path.suffix == ".gif":
        first, *rest = map(Image.fromarray, frames)
        first.save(path, save_all=True, append_images=rest, duration=40)
        return path
    with av.open(str(path), "w") as container:
        stream = container.add_stream("mpeg4", rate=25, height=frames[0].shape[0], width=frames[0].shape[1])
        for frame in [*(av.VideoFrame.from_ndarray(frame, format="rgb24") for frame in frames), None]:
            container.mux(stream.encode(frame))
    return path


def sliding(count, row):
    frames = np.zeros((count, 48, 64, 3), np.uint8)
    for frame, left in zip(frames, np.linspace(2, 50, count).astype(int), strict=True):
        frame[row : row + 12, left : left + 12] = 255
    return frames


def test_video_learns_what_no_single_frame_shows(small_backbone, run, tmp_path):
    draws = np.random.default_rng(0)
    for split, count in (("train", 6), ("test", 3)):
        for i, suffix in zip(range(count), itertools.cycle([".gif", ".mp4", ".avi"]), strict=False):
            frames = sliding(draws.integers(8, 45), draws.integers(36))
            film(tmp_path / "clips" / split / "right" / f"{i}{suffix}", frames)
            film(tmp_path / "clips" / split / "left" / f"{i}{suffix}", frames[::-1].copy())
    (tmp_path / "clips/test/left/bad.mp4").write_bytes(b"not a video")
    status, out, _ = run(
        "train", "clips", "--task", "video", "--net", small_backbone, "--size", 32, "--epochs", 60, "--json"
    )
    scores = json.loads(out)["test"]
    assert (status, scores["n"], scores["accuracy"], len(scores["skipped"])) == (0, 6, 1, 1)
    assert scores["beside"]["the middle frame alone"] < 1
    assert json.loads(run("evaluate", "model.safetensors", "clips", "--json")[1]) == scores
    (item,) = json.loads(run("explain", "model.safetensors", "clips/test/left/1.mp4", "--json")[1])["items"]
    assert item["target"] == "left" and len(item["effects"]) == 16 and np.abs(item["effects"]).max() > 0
    status, _, error = run("predict", "model.safetensors", "clips/test/left/bad.mp4")
    assert status == 2 and "Cannot read the clip" in error


@pytest.mark.parametrize("count", [1, 5, 700])
def test_a_clip_of_any_length_is_sampled_from_end_to_end(tmp_path, count):
    levels = np.linspace(20, 230, count)
    clip = read_clip(film(tmp_path / "a.mp4", [np.full((16, 16, 3), level, np.uint8) for level in levels]), 16)
    assert len(clip.numbers) == 16 and clip.numbers[0] == 0 and clip.numbers[-1] >= 0.97 * count - 2
    np.testing.assert_allclose(clip.frames.mean((1, 2, 3)), levels[clip.numbers], atol=4)


@pytest.mark.parametrize("suffix", [".mp4", ".avi", ".gif"])
def test_half_a_clip_is_refused(tmp_path, suffix):
    path = film(tmp_path / f"a{suffix}", np.random.default_rng(0).integers(256, size=(20, 48, 64, 3), dtype=np.uint8))
    path.write_bytes(path.read_bytes()[: path.stat().st_size * 13 // 25])
    with pytest.raises(gn.InputError, match="Cannot read the clip"):
        read_clip(path, 16)


def test_a_playlist_named_as_a_clip_opens_no_other_file(tmp_path):
    film(tmp_path / "other.avi", sliding(5, 3))
    (tmp_path / "a.mp4").write_text("ffconcat version 1.0\nfile other.avi\n")
    with pytest.raises(gn.InputError, match="Cannot read the clip"):
        read_clip(tmp_path / "a.mp4", 16)
