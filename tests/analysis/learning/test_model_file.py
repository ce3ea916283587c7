import pickle
import subprocess
import sys

import numpy as np
import pytest
import sklearn.base
from sklearn.tree import DecisionTreeClassifier

from ringscan_analysis.common.model_file import Model, _skops, load_model, save_model
from ringscan_analysis.errors import AnalysisError


class LeavesAMark:
    def __init__(self, path):
        self.path = str(path)

    def __setstate__(self, state):
        open(state["path"], "w").close()  # noqa: PTH123


@pytest.fixture
def model():
    tree = DecisionTreeClassifier().fit([[0, 5], [1, 5]], [0, 1])
    return Model("pact", tree, ["a", "b"], {"threshold": 0.5})


@pytest.fixture
def path(tmp_path):
    return tmp_path / "model.skops"


def test_a_model_comes_back_and_takes_its_features_by_name(model, path):
    save_model(path, model)
    loaded = load_model(path, "pact")
    assert loaded.notes == model.notes
    assert list(loaded.estimator.predict([[1, 0]])) == [1]
    with pytest.raises(AnalysisError, match=r"Missing: b\. Not trained on: c\."):
        loaded.require_features(["a", "c"])
    with pytest.raises(AnalysisError, match="a pact model, not a doppler model"):
        load_model(path, "doppler")


@pytest.mark.parametrize(
    ("dumps", "cause"),
    [(pickle.dumps, "not a ringscan model"), (lambda it: _skops().dumps(it), "LeavesAMark")],
)
def test_loading_runs_no_code_from_the_file(path, tmp_path, dumps, cause):
    path.write_bytes(dumps({"ringscan": "{}", "estimator": LeavesAMark(tmp_path / "mark")}))
    with pytest.raises(AnalysisError, match=cause):
        load_model(path, "pact")
    assert not (tmp_path / "mark").exists()


def test_a_tree_that_points_outside_itself_is_refused(model, path):
    state = model.estimator.tree_.__getstate__()
    state["nodes"] = np.array(state["nodes"])
    state["nodes"]["left_child"][0] = 99
    model.estimator.tree_.__setstate__(state)
    save_model(path, model)
    with pytest.raises(AnalysisError, match="damaged"):
        load_model(path, "pact")


def test_a_model_from_another_scikit_learn_is_refused(model, path, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr(sklearn.base, "__version__", "1.0.2")
        save_model(path, model)
    with pytest.raises(AnalysisError, match=r"trained with scikit-learn 1\.0\.2"):
        load_model(path, "pact")


def test_saving_a_model_does_not_load_pytorch(tmp_path):
    script = f"""
import pathlib, sys
from ringscan_analysis.common.model_file import Model, save_model
save_model(pathlib.Path({str(tmp_path / "model")!r}), Model("pact", None, []))
print(*sys.modules)
"""
    loaded = subprocess.check_output([sys.executable, "-c", script], text=True).split()
    assert "skops.io" in loaded
    assert {"torch", "dask"}.isdisjoint(loaded)
