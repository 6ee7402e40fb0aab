"""Missing and packed values in HDF5 arrays."""

import h5py
import numpy as np
import pytest


def arrays(datasets, x, y=(0.5, 1.5, 2.5, 3.5), of="x", **attributes):
    with h5py.File(datasets.folder / "a.h5", "w") as file:
        file["x"], file["y"] = x, y
        file[of].attrs.update(attributes)
    return {"path": "a.h5", "validation": 0, "test": 0, "scale": "none"}


@pytest.mark.parametrize(
    ("x", "marks"),
    [
        (np.int16([10, 20, -999, 60]), {"_FillValue": np.int16(-999)}),
        (np.int16([10, 20, -999, 60]), {"missing_value": [-1, -999]}),
        (np.float32([10, 20, -999.9, 60]), {"missing_value": -999.9}),
        (np.float32([10, 20, np.nan, 60]), {"_FillValue": np.nan}),
    ],
)
def test_marks_are_missing_values_and_the_rest_is_unpacked(datasets, x, marks):
    keys = arrays(datasets, x, scale_factor=0.1, add_offset=[5.0], **marks)
    assert "row 3 of 'x'" in datasets.refusal("hdf5", **keys)
    dropped, filled = datasets.runs("hdf5", missing="drop, mean", **keys)
    assert dropped.train.x.ravel().tolist() == [6, 7, 11]
    assert dropped.train.y.ravel().tolist() == [0.5, 1.5, 3.5]
    assert "1 row with missing values dropped" in dropped.line
    assert filled.train.x.ravel().tolist() == [6, 7, 8, 11]
    assert "1 missing value filled" in filled.line


def test_a_row_without_its_target_is_dropped(datasets):
    keys = arrays(datasets, [1, 2, 3, 4], [1, 0, 3, 5], of="y", _FillValue=0, scale_factor=0.5)
    assert datasets("hdf5", missing="mean", **keys).train.y.ravel().tolist() == [0.5, 1.5, 2.5]


@pytest.mark.parametrize("attributes", [{"scale_factor": "0.1"}, {"add_offset": [1, 2]}])
def test_attributes_that_cannot_be_applied_are_refused(datasets, attributes):
    (name,) = attributes
    assert name in datasets.refusal("hdf5", **arrays(datasets, [1, 2, 3, 4], **attributes))


def test_a_test_class_without_a_training_row_is_refused(datasets):
    keys = arrays(datasets, [1, 2, 3, 4], [0, 1, 0, 1]) | {"task": "classification"}
    with h5py.File(datasets.folder / "a.h5", "r+") as file:
        file["later"] = [0, 1, 7, 1]
    assert "class '7'" in datasets.refusal("hdf5", test_inputs="x", test_targets="later", **keys)


def test_every_type_of_number_is_read_whole_however_it_is_stored(datasets):
    """The arrays are longer than the pieces in which they are read."""
    numbers = np.random.default_rng(0).uniform(-100, 100, (700, 7, 7))
    types = ["f8", "f4", "f2", ">f4", "u1", "i1", "u2", ">i2", "i4", "u4", "i8", "?"]
    stored = [(abs(numbers) if "u" in kind else numbers).astype(kind) for kind in types]
    keys = arrays(datasets, stored[0], np.arange(700.0))
    with h5py.File(datasets.folder / "a.h5", "r+") as file:
        for index, x in enumerate(stored):
            layout = {"chunks": (300, 2, 7), "compression": "gzip"} if index % 2 else {}
            file.create_dataset(f"x{index}", data=x, **layout)
    names = ", ".join(f"x{index}" for index in range(len(stored)))
    for run, x in zip(datasets.runs("hdf5", inputs=names, **keys), stored, strict=True):
        np.testing.assert_array_equal(run.train.x, x.reshape(700, 49).astype(float))


def test_an_unknown_compression_is_named_as_the_cause(datasets):
    keys = arrays(datasets, np.zeros(500), np.arange(500.0))
    with h5py.File(datasets.folder / "a.h5", "r+") as file:
        file.create_dataset("packed", data=np.ones(500), compression="lzf")
    assert "save it with gzip" in datasets.refusal("hdf5", inputs="packed", **keys)


@pytest.mark.parametrize("row", [0, 39_999])
def test_an_infinity_is_found_in_any_piece_of_a_long_array(datasets, row):
    x = np.ones(40_000, np.float32)
    x[row] = np.inf
    refusal = datasets.refusal("hdf5", **arrays(datasets, x, np.arange(40_000.0)))
    assert f"row {row + 1} of 'x' holds an infinity" in refusal
