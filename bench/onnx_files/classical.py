"""Models of scikit-learn, XGBoost and LightGBM, as their converters write them."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from onnx_files import Arrays, Case

FEATURES = 32
Fitted = Callable[[NDArray[np.float32], NDArray[Any]], Any]


def exported(fit: Fitted, classes: list[Any], missing: float = 0) -> Callable[[Path], list[Arrays]]:
    """fit takes 4,000 seeded rows and their labels, and returns an ONNX model. A share of the values may be NaN."""

    def write(file: Path) -> list[Arrays]:
        from sklearn.datasets import make_classification

        x, y = make_classification(5024, FEATURES, n_informative=16, n_classes=len(classes), random_state=0)
        x[:, 0] = np.digitize(x[:, 0], [-2, -1, 0, 1, 2])
        x = np.where(np.random.default_rng(0).random(x.shape) < missing, np.nan, x).astype(np.float32)
        file.write_bytes(fit(x[:4000], np.array(classes)[y[:4000]]).SerializeToString())
        return [{"X": x[4000:]}, {"X": x[-3:]}]

    return write


def converted(model: Any, x: NDArray[np.float32], y: NDArray[Any], zipmap: bool) -> Any:
    """Timed files have no ZipMap, as ONNX Runtime would spend its time on Python's dictionaries."""
    from skl2onnx import to_onnx

    return to_onnx(model.fit(x, y), x[:1], options={"zipmap": zipmap})


def forest(x: NDArray[np.float32], y: NDArray[Any]) -> Any:
    from sklearn.ensemble import RandomForestClassifier

    return converted(RandomForestClassifier(random_state=0, n_jobs=2), x, y, False)


def logistic(x: NDArray[np.float32], y: NDArray[Any]) -> Any:
    from sklearn.impute import SimpleImputer
    from sklearn.linear_model import LogisticRegression
    from sklearn.pipeline import make_pipeline
    from sklearn.preprocessing import StandardScaler

    return converted(make_pipeline(SimpleImputer(), StandardScaler(), LogisticRegression()), x, y, False)


def svm(x: NDArray[np.float32], y: NDArray[Any]) -> Any:
    from sklearn.compose import make_column_transformer
    from sklearn.pipeline import make_pipeline
    from sklearn.preprocessing import OneHotEncoder, StandardScaler
    from sklearn.svm import SVC

    columns = make_column_transformer((OneHotEncoder(), [0]), remainder=StandardScaler())
    return converted(make_pipeline(columns, SVC(probability=True, random_state=0)), x[:300], y[:300], True)


def xgboost(x: NDArray[np.float32], y: NDArray[Any]) -> Any:
    from onnxmltools import convert_xgboost
    from onnxmltools.convert.common.data_types import FloatTensorType
    from xgboost import XGBClassifier

    return convert_xgboost(XGBClassifier(n_jobs=1).fit(x, y), initial_types=[("X", FloatTensorType([None, FEATURES]))])


def lightgbm(x: NDArray[np.float32], y: NDArray[Any]) -> Any:
    from lightgbm import LGBMClassifier
    from onnxmltools import convert_lightgbm
    from onnxmltools.convert.common.data_types import FloatTensorType

    model = LGBMClassifier(n_estimators=30, n_jobs=1, verbose=-1).fit(x, y, categorical_feature=[0])
    return convert_lightgbm(model, initial_types=[("X", FloatTensorType([None, FEATURES]))])


CASES = {
    "sklearn-forest": Case(exported(forest, [0, 1, 2]), 1e-5, repeat=100),
    "sklearn-logistic": Case(exported(logistic, [0, 1, 2], 0.05), 1e-5, repeat=2000),
    "sklearn-svm": Case(exported(svm, ["red", "green", "grün"]), 1e-4, timed=False),
    "xgboost": Case(exported(xgboost, [0, 1], 0.05), 1e-5, repeat=100),
    "lightgbm": Case(exported(lightgbm, [10, 20, 30], 0.05), 1e-5, timed=False),
}
