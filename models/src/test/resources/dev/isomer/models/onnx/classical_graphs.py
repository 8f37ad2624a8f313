"""The ops of ai.onnx.ml."""

import numpy as np
from onnx.numpy_helper import from_array

random = np.random.default_rng(0)
MODES = ["BRANCH_LEQ", "BRANCH_LT", "BRANCH_GTE", "BRANCH_GT", "BRANCH_EQ", "BRANCH_NEQ"]
EDGES = [-np.inf, -1.0, 0.0, 0.5, np.inf]


def f(*shape):
    return random.standard_normal(shape).round(1).astype(np.float32)


def numbers(count):
    return f(count).tolist()


def forest(prefix, votes, trees=3, modes=MODES, weight=lambda: random.uniform(-1, 1)):
    """Trees of five nodes. votes(tree) names the targets that its leaves have weights for."""
    leaves = [(tree, node, target) for tree in range(trees) for node in (2, 3, 4) for target in votes(tree)]
    lists = {
        "nodes_treeids": np.repeat(range(trees), 5),
        "nodes_nodeids": [0, 1, 2, 3, 4] * trees,
        "nodes_featureids": random.integers(0, 3, 5 * trees),
        "nodes_modes": [mode for tree in range(trees) for mode in [modes[tree % len(modes)]] * 2 + ["LEAF"] * 3],
        "nodes_values": random.choice(EDGES if trees > 3 else EDGES[1:4], 5 * trees),
        "nodes_truenodeids": [1, 3, 0, 0, 0] * trees,
        "nodes_falsenodeids": [2, 4, 0, 0, 0] * trees,
        "nodes_missing_value_tracks_true": random.integers(0, 2, 5 * trees),
        f"{prefix}_weights": [weight() for _ in leaves],
    }
    lists |= {f"{prefix}_{name}": [leaf[i] for leaf in leaves] for i, name in enumerate(["treeids", "nodeids", "ids"])}
    return {name: np.array(values).tolist() for name, values in lists.items()}


def rows(count=8, kind=np.float32):
    return random.choice([*EDGES, np.nan, 0.25, -0.0], (count, 3)).astype(kind)


def trees(record):
    op = "ai.onnx.ml.TreeEnsembleRegressor"
    yield record("every mode", op, [[rows(70)], [rows(1)]], n_targets=1, **forest("target", lambda _: [0], 36))
    close = [rows(12, np.float64) + random.choice([-1e-12, 0, 1e-12], (12, 3))]
    yield record("float64", op, [close], n_targets=2, base_values=[1.0, 2.0], **forest("target", lambda _: [0, 1], 12))
    for aggregate, transform in [("AVERAGE", "PROBIT"), ("MIN", "SOFTMAX_ZERO"), ("MAX", "NONE")]:
        options = {"aggregate_function": aggregate, "post_transform": transform, "n_targets": 3}
        shape = forest("target", lambda tree: [tree % 2], weight=lambda: random.uniform(0.1, 0.9))
        yield record(
            aggregate, op, [[rows(3)]], base_values=[0.1] * 3 if aggregate == "AVERAGE" else None, **options, **shape
        )
    op = "ai.onnx.ml.TreeEnsembleClassifier"
    options = {"classlabels_int64s": [4, 9, 2], "post_transform": "SOFTMAX", "base_values": numbers(3)}
    yield record(
        "a tree for each class", op, [[rows()]], 2, **options, **forest("class", lambda tree: [2 - tree % 3], 6)
    )
    shape = forest("class", lambda _: [0], weight=lambda: random.uniform(0, 0.33))
    yield record("two classes by probability", op, [[rows()]], 2, classlabels_int64s=[5, 7], **shape)
    options = {"classlabels_int64s": [5, 7], "post_transform": "LOGISTIC", "base_values": [0.1]}
    integers = random.integers(-1, 2, (8, 3))
    yield record("two classes by margin", op, [[integers]], 2, **options, **forest("class", lambda _: [0]))
    linked = {
        "tree_roots": [0, 2],
        "nodes_modes": from_array(np.array([6, 1, 6], np.uint8)),
        "nodes_splits": from_array(np.array([0, 0.5, 0], np.float32)),
        "membership_values": from_array(np.array([7, -1, 0, np.nan, 0, np.nan], np.float32)),
        "nodes_featureids": [0, 1, 2],
        "nodes_truenodeids": [1, 1, 3],
        "nodes_trueleafs": [0, 1, 1],
        "nodes_falsenodeids": [0, 2, 4],
        "nodes_falseleafs": [1, 1, 1],
        "nodes_missing_value_tracks_true": [0, 1, 1],
        "leaf_targetids": [0, 1, 0, 1, 1],
        "leaf_weights": from_array(f(5)),
    }
    yield record(
        "sets",
        "ai.onnx.ml.TreeEnsemble",
        [[random.choice([7, -1, 0, 2, np.nan], (24, 3)).astype(np.float32)]],
        n_targets=2,
        **linked,
    )


def linear(record):
    op = "ai.onnx.ml.LinearClassifier"
    options = {"coefficients": numbers(6), "intercepts": numbers(3), "post_transform": "SOFTMAX"}
    yield record("three classes", op, [[f(4, 2)], [f(2)]], 2, classlabels_ints=[3, 1, 2], **options)
    options = {"coefficients": numbers(2), "intercepts": [0.0], "post_transform": "LOGISTIC"}
    yield record("one score", op, [[f(4, 2)]], 2, classlabels_ints=[5, 7], **options)
    yield record(
        "plain", "ai.onnx.ml.LinearRegressor", [[f(2, 3)]], targets=2, coefficients=numbers(6), intercepts=numbers(2)
    )


def support_vectors(record):
    def machine(kernel, vectors, rows):
        lists = {"support_vectors": numbers(2 * vectors), "coefficients": numbers(rows * vectors)}
        return lists | {"kernel_type": kernel, "kernel_params": [0.5, 0.2, 3.0]}

    op, three = "ai.onnx.ml.SVMClassifier", {"classlabels_ints": [3, 1, 2], "vectors_per_class": [2, 1, 2]}
    yield record("decisions", op, [[f(6, 2)]], 2, rho=numbers(3), **three, **machine("POLY", 5, 2))
    platt = {"prob_a": numbers(3), "prob_b": numbers(3)}
    yield record("probabilities", op, [[f(6, 2)]], 2, rho=numbers(3), **three, **platt, **machine("RBF", 5, 2))
    two = {"classlabels_ints": [5, 7], "vectors_per_class": [1, 2]}
    yield record("two classes", op, [[f(6, 2)]], 2, rho=[0.0], **two, **machine("LINEAR", 3, 1))
    op = "ai.onnx.ml.SVMRegressor"
    yield record("sigmoid", op, [[f(3, 2)]], rho=[0.3], n_supports=3, **machine("SIGMOID", 3, 1))
    yield record(
        "one class",
        op,
        [[f(6, 2)]],
        rho=[0.1],
        n_supports=0,
        coefficients=numbers(2),
        one_class=1,
        kernel_params=[0.0] * 3,
    )


def preprocessing(record):
    def case(op, name, *inputs, **attributes):
        return record(name, f"ai.onnx.ml.{op}", [inputs], **attributes)

    yield case("Scaler", "integers", np.array([[1, 2], [3, 4]]), offset=numbers(2), scale=numbers(2))
    for norm in ("MAX", "L1", "L2"):
        yield case("Normalizer", norm, np.array([[1, -3], [0, 0], [-1, -2]], np.float32), norm=norm)
    yield case("Imputer", "NaN", rows(), imputed_value_floats=numbers(3), replaced_value_float=np.nan)
    yield case("Imputer", "integers", np.array([[1, -1]]), imputed_value_int64s=[2**40], replaced_value_int64=-1)
    yield case("Binarizer", "plain", f(2, 3), threshold=0.2)
    yield case("ArrayFeatureExtractor", "vector", f(4), np.array([[3], [0]]))
    yield case("FeatureVectorizer", "cut and padded", f(2, 3), f(2, 1), inputdimensions=[2, 2])
    yield case("OneHotEncoder", "floats", np.array([[7], [2.5], [4]], np.float32), cats_int64s=[7, -1, 2])
    keys = {"keys_floats": [0.5, np.nan, 0.0, -1.0, np.inf], "values_int64s": [1, 2, 3, 2**40, 5]}
    yield case("LabelEncoder", "floats", rows(), default_int64=-7, **keys)
    yield case("LabelEncoder", "integers", np.array([2**40, 0, 3]), keys_int64s=[3, 2**40], values_floats=[0.5, 1.5])


def cases(record):
    for family in (trees, linear, support_vectors, preprocessing):
        yield from family(record)
