"""Files that are not what `save` wrote."""

import io
import json
import pickle
import sys
import zipfile

import numpy as np
import pandas as pd
import pytest
from persistence.write_fixtures import FOLDER, ROWS

import mtltoolbox as mtl
from mtltoolbox.persistence import ModelFileError

GOOD = FOLDER / "l21-v1.mtl"
with zipfile.ZipFile(GOOD) as archive:
    MEMBERS = {name: archive.read(name) for name in archive.namelist()}
COEF = json.loads(MEMBERS["model.json"])["model"]["fitted"]["coef_"]


def packed(members, compression=zipfile.ZIP_DEFLATED):
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w", compression) as archive:
        for name, content in members.items():
            archive.writestr(name, content)
    return buffer.getvalue()


def edited(change):
    manifest = json.loads(MEMBERS["model.json"])
    change(manifest)
    return packed(MEMBERS | {"model.json": json.dumps(manifest)})


def with_coef(array):
    np.save(buffer := io.BytesIO(), array)
    return packed(MEMBERS | {COEF["file"]: buffer.getvalue()})


@pytest.fixture
def load(tmp_path):
    def from_bytes(content):
        (tmp_path / "model.mtl").write_bytes(content)
        return mtl.load(tmp_path / "model.mtl")

    return from_bytes


CASES = {
    "empty": (b"", "not a model file"),
    "a table": (b"a,b\n1,2\n", "not a model file"),
    "a pickle": (pickle.dumps({"coef": 1}), "not a model file"),
    "another zip": (packed({"notes.txt": "hello"}), "not a model file"),
    "another format": (packed({"model.json": '{"format": "layers"}'}), "not a model file"),
    "newer": (edited(lambda manifest: manifest.update(version=99)), "version 99, from a newer.*upgrade"),
    "no model": (edited(lambda manifest: manifest.update(model=[1])), "no fitted model"),
    "deep": (packed({"model.json": "[" * 100_000}), "damaged"),
    "lost array": (packed({name: MEMBERS[name] for name in MEMBERS if name != COEF["file"]}), "damaged"),
    "another array": (with_coef(np.zeros(3)), "damaged"),
    "pickled array": (with_coef(np.full(COEF["shape"], None)), "damaged"),
    "array used twice": (edited(lambda manifest: manifest["model"]["fitted"].update(again_=COEF)), "damaged"),
    "replaced method": (edited(lambda manifest: manifest["model"]["fitted"].update(predict=1)), "damaged"),
    "expanding": (packed(MEMBERS | {"arrays/0.npy": bytes(2**25)}), "would unpack to"),
}


@pytest.mark.parametrize("case", CASES)
def test_refusals(load, case):
    content, message = CASES[case]
    with pytest.raises(ModelFileError, match=rf"model\.mtl .*{message}"):
        load(content)


def test_a_file_cut_anywhere(load):
    content = GOOD.read_bytes()
    for length in [*range(0, len(content), 211), len(content) - 1]:
        with pytest.raises(ModelFileError):
            load(content[:length])


def test_a_changed_byte_is_refused_or_changes_nothing(load):
    content, rows = GOOD.read_bytes(), pd.read_csv(ROWS)
    expected, refused = load(packed(MEMBERS)).predict(rows), 0
    for at in np.random.default_rng(0).integers(len(content), size=100):
        try:
            model = load(content[:at] + bytes([content[at] ^ 4]) + content[at + 1 :])
        except ModelFileError:
            refused += 1
        else:
            assert np.array_equal(model.predict(rows), expected)
    assert refused > 70


@pytest.mark.parametrize("name", ["planted.Model", "planted:Model", "model:planted.Model"])
def test_a_named_module_is_never_imported(load, tmp_path, monkeypatch, name):
    (tmp_path / "planted.py").write_text("class Model: pass")
    monkeypatch.syspath_prepend(tmp_path)
    with pytest.raises(ModelFileError, match="not registered"):
        load(edited(lambda manifest: manifest["model"].update({"class": name})))
    assert "planted" not in sys.modules


def test_an_interrupted_save_leaves_the_old_file(load, tmp_path, monkeypatch):
    model = load(GOOD.read_bytes())

    def interrupt(*_, **__):
        raise KeyboardInterrupt

    monkeypatch.setattr(np.lib.format, "write_array", interrupt)
    with pytest.raises(KeyboardInterrupt):
        mtl.save(model, tmp_path / "model.mtl")
    assert [path.read_bytes() for path in tmp_path.iterdir()] == [GOOD.read_bytes()]
