"""IDX files, and pictures as patterns."""

import gzip
import random
import struct
from pathlib import Path

import numpy as np
import pytest

LETTERS = Path(__file__).parents[2] / "experiments/data/letters"
INK = np.array([[1, 1, -1], [1, -1, -1]])
PIXELS = np.arange(24).reshape(4, 2, 3) * 11


def idx(values):
    values = np.asarray(values, np.uint8)
    return struct.pack(f">HBB{values.ndim}I", 0, 8, values.ndim, *values.shape) + values.tobytes()


def bmp_file(width, height, bits, body):
    sizes = struct.pack("<IIIIiiHH", 54 + len(body), 0, 54, 40, width, height, 1, bits)
    return b"BM" + sizes + bytes(24) + body


def bmp(ink):
    """24 bits a pixel, lines from the bottom, each padded to 4 bytes."""
    height, width = ink.shape
    lines = np.where(ink[::-1] > 0, 40, 220).astype(np.uint8).repeat(3, axis=1)
    body = np.pad(lines, [(0, 0), (0, -3 * width % 4)]).tobytes()
    return bmp_file(width, height, 24, body)


def idx_keys(datasets, images, labels=None):
    labels = labels or idx([7, 3, 7, 10])
    files = {"images": datasets.write("x", images), "labels": datasets.write("y", labels)}
    return files | {"validation": 0}


def in_two_members(content):
    return gzip.compress(content[:-3]) + gzip.compress(content[-3:])


@pytest.mark.parametrize("pack", [bytes, gzip.compress, in_two_members])
def test_idx(datasets, pack):
    keys = idx_keys(datasets, pack(idx(PIXELS)))
    data = datasets("idx", "x", test_images="x", test_labels="y", **keys)
    assert data.sizes == [4, 0, 4]
    assert (data.train.x == PIXELS.reshape(4, 6) / 255).all()
    assert data.new_rows == data.test.x.ravel().tolist() == data.train.x.ravel().tolist()
    assert data.targets == [["label", ["3", "7", "10"]]]
    assert data.train.y.argmax(1).tolist() == [1, 0, 1, 2]
    assert (
        data.hash
        == datasets("idx", test_images="x", test_labels="y", **idx_keys(datasets, idx(PIXELS))).hash
    )


@pytest.mark.parametrize(
    ("images", "words"),
    [
        (idx(PIXELS)[:-1], "announces 24 values, and it holds 23"),
        (gzip.compress(idx(PIXELS))[:-5], "gzip"),
        (idx(PIXELS[:3]), "4 labels for 3 pictures"),
        (idx([1, 2, 3, 4]), "holds labels"),
        (b"\0\0\x0d\1\0\0\0\1abcd", "only unsigned bytes"),
        (b"\0\0\x08\3" + b"\xff" * 12, "announces"),
        (b"1,2,3\n", "not an IDX file"),
    ],
)
def test_bad_idx_files_are_refused(datasets, images, words):
    assert words in datasets.refusal("idx", **idx_keys(datasets, images))


@pytest.mark.parametrize("seed", range(10))
def test_any_idx_reads_back_and_any_cut_of_it_is_refused(datasets, seed):
    draw = random.Random(seed)
    shape = [draw.randint(2, 9) for _ in range(draw.randint(2, 4))]
    pixels = np.random.default_rng(seed).integers(0, 256, shape)
    content, labels = draw.choice([bytes, gzip.compress])(idx(pixels)), idx(range(shape[0]))
    data = datasets("idx", test=0, **idx_keys(datasets, content, labels))
    assert (data.train.x == pixels.reshape(shape[0], -1) / 255).all()
    cut = content[: draw.randrange(len(content))]
    assert "images" in datasets.refusal("idx", **idx_keys(datasets, cut, labels))


def test_pictures_are_patterns_in_the_order_of_their_names(datasets):
    datasets.write("b.bmp", bmp(-INK))
    datasets.write("a.bmp", bmp(INK))
    datasets.write("own probe.dib", bmp(np.array([[-1, -1, 1], [1, 1, 1]])))
    data = datasets("bitmaps", images="*.bmp", probes='"own probe.dib"')
    assert data.train.x.tolist() == [INK.ravel().tolist(), (-INK).ravel().tolist()]
    assert (data.test.y == data.train.x[1]).all()


def test_the_unused_bits_of_a_bmp_hide_nothing(datasets):
    # Greys just either side of the middle, in 5 bits a channel, and with a fourth byte of 0.
    for bits, body in (
        (16, struct.pack("<HH", 15 * 0x421, 16 * 0x421)),
        (32, b"\x7f\x7f\x7f\0\x80\x80\x80\0"),
    ):
        datasets.write("a.bmp", bmp_file(2, 1, bits, body))
        assert datasets("bitmaps", images="a.bmp").train.x.tolist() == [[1, -1]]


def test_masks_blank_one_side(datasets):
    datasets.write("full.bmp", bmp(np.ones((4, 8))))
    runs = datasets.runs(
        "bitmaps", images="full.bmp", mask="top, bottom, left, right", mask_share=0.25
    )
    for run, blank in zip(runs, [np.s_[:1], np.s_[3:], np.s_[:, :2], np.s_[:, 6:]], strict=True):
        expected = np.ones((4, 8))
        expected[blank] = -1
        assert (run.test.x.reshape(4, 8) == expected).all()
        assert run.is_shared


@pytest.mark.parametrize("name", ["out.bmp", "out.png"])
def test_a_written_picture_opens_elsewhere(datasets, name):
    image = pytest.importorskip("PIL.Image")
    datasets.write("a.bmp", bmp(INK))
    datasets("bitmaps", "a.bmp", name, images="a.bmp")
    with image.open(datasets.folder / name) as picture:
        assert picture.format == name[-3:].upper()
        assert (np.array(picture.convert("L")) == np.where(INK > 0, 0, 255)).all()


def test_a_transparent_background_is_paper(datasets):
    image = pytest.importorskip("PIL.Image")
    pixels = np.zeros((2, 3, 4), np.uint8)
    pixels[INK > 0, 3] = 255
    image.fromarray(pixels).save(datasets.folder / "a.png")
    assert (datasets("bitmaps", images="a.png").train.x == INK.ravel()).all()


@pytest.mark.parametrize(
    ("content", "words"),
    [
        (bmp(INK.T), "this is 2 x 3 pixels, and the first stored is 3 x 2"),
        (bmp(INK)[:-7], "damaged"),
        (bmp(INK)[:18] + struct.pack("<ii", 30000, 30000) + bmp(INK)[26:], "pixels"),
        (b"GIF89a", "neither a BMP nor a PNG"),
    ],
)
def test_bad_pictures_are_refused(datasets, content, words):
    datasets.write("a.bmp", bmp(INK))
    datasets.write("b.bmp", content)
    message = datasets.refusal("bitmaps", images="a.bmp b.bmp")
    assert "b.bmp" in message
    assert words in message


def test_the_shipped_letters(datasets):
    assert "8 patterns of 144 units" in datasets("bitmaps", images=LETTERS / "*.bmp").line
    assert "no file matches" in datasets.refusal("bitmaps", images=LETTERS / "*.png")


def test_the_bmp_suite_matches_its_reference_renderings(datasets, public_data):
    image = pytest.importorskip("PIL.Image")
    references = {path.stem: path for path in (public_data / "bmp/reference").glob("*.png")}
    references["pal8nonsquare"] = references["pal8nonsquare-e"]
    references["rgb32"] = references["rgb24"]
    files = sorted((public_data / "bmp").glob("*.bmp"))
    assert len(files) == 27
    for file in files:
        reference = references[max(filter(file.stem.startswith, references), key=len)]
        with image.open(reference) as picture:
            light = np.array(picture.convert("RGB")).reshape(-1, 3) @ [0.299, 0.587, 0.114]
        ink = datasets("bitmaps", images=file).train.x[0]
        assert (ink == np.where(light < 127.5, 1, -1)).all(), file.name
