"""The ops that ONNX Runtime's optimizers write."""

import numpy as np

random = np.random.default_rng(0)


def f(*shape):
    return random.standard_normal(shape).round(1).astype(np.float32)


def w(*shape):
    return (f(*shape) / 2,)


def i(*values, kind=np.int32):
    return np.array(values, kind)


def layers(record):
    yield record("plain", "com.microsoft.Gelu", [[f(2, 3)]])
    yield record("plain", "com.microsoft.BiasGelu", [[f(2, 3), w(3)]])
    yield record("bias", "com.microsoft.FastGelu", [[f(2, 3), w(3)]])
    yield record("plain", "com.microsoft.QuickGelu", [[f(2, 3)]])
    yield record("as SiLU", "com.microsoft.QuickGelu", [[f(2, 3)]], alpha=1.0)
    yield record("opset 11", "LayerNormalization", [[f(2, 4), w(4), w(4)]], opset=11, axis=-1)
    yield record("plain", "SimplifiedLayerNormalization", [[f(2, 4), w(4)]], axis=-1, epsilon=0.1, stash_type=1)
    skip, both = "com.microsoft.SkipLayerNormalization", ["y", "", "", "sum"]
    yield record("bias and sum", skip, [[f(2, 2, 4), f(2, 2, 4), w(4), w(4), w(4)]], both, epsilon=0.1)
    yield record("one skip for the batch", skip, [[f(2, 2, 4), f(1, 2, 4), w(4)]])
    yield record("sum", "com.microsoft.SkipSimplifiedLayerNormalization", [[f(1, 2, 4), f(1, 2, 4), w(4), w(4)]], both)
    embed, ids, mask = "com.microsoft.EmbedLayerNormalization", i([1, 4, 2], [3, 0, 0]), i([1, 1, 1], [1, 0, 0])
    yield record("segments", embed, [[ids, mask, w(5, 4), w(6, 4), w(2, 4), w(4), w(4), mask]], 3)
    yield record("positions", embed, [[ids, None, w(5, 4), w(6, 4), None, w(4), w(4), None, i([5, 3, 1])]], 2)
    matmul = "com.microsoft.FusedMatMul"
    yield record("packed", matmul, [[f(2, 3, 2), w(4, 3)]], transA=1, transB=1, alpha=0.5)
    yield record("batches", matmul, [[f(3, 2, 1, 4), f(5, 2, 1, 4)]], transBatchA=1, transBatchB=1, transB=1)
    leaky = {"activation": "LeakyRelu", "activation_alpha": 0.3}
    yield record("leaky", "com.microsoft.FusedGemm", [[f(2, 3), w(4, 3), w(4)]], transB=1, alpha=2.0, **leaky)
    for activation, numbers in {"Clip": [-0.5, 1.0], "HardSigmoid": [0.3, 0.4], "Relu": None}.items():
        run = [f(1, 2, 3, 3), w(2, 2, 2, 2), w(2), f(1, 2, 3, 2)]
        options = {"activation": activation, "activation_params": numbers, "pads": [1, 0, 0, 0]}
        yield record(activation, "com.microsoft.FusedConv", [run], **options)


def rotations(record):
    op, positions = "com.microsoft.RotaryEmbedding", i([0, 3], [4, 1], kind=np.int64)
    yield record("offset", op, [[f(2, 2, 8), i(2, kind=np.int64), w(5, 2), w(5, 2)]])
    yield record("interleaved heads", op, [[f(2, 2, 2, 4), positions, w(5, 2), w(5, 2)]], interleaved=1)
    yield record("partial", op, [[f(2, 2, 12), positions, w(5, 2), w(5, 2)]], num_heads=2, rotary_embedding_dim=4)
    yield record("standard", "RotaryEmbedding", [[f(2, 2, 8), w(5, 2), w(5, 2), positions]], opset=23, num_heads=2)


def attentions(record):
    op, weights = "com.microsoft.Attention", [w(4, 12), w(12)]
    runs = [[f(2, 3, 4), *weights, i(3, 1)], [f(3, 2, 4), *weights, i(2, 0, 1)]]
    yield record("lengths", op, runs, num_heads=2, mask_filter_value=-3.4e38)
    yield record("ends and starts", op, [[f(2, 3, 4), *weights, i(3, 2, 1, 0)]], num_heads=2, scale=0.3)
    run = [f(1, 2, 4), *weights, i([0, 1, 1, 1]), f(2, 1, 2, 2, 2)]
    yield record("past", op, [run], 2, num_heads=2, unidirectional=1)
    run = [f(1, 2, 4), w(4, 10), w(10), i([[1, 0], [1, 1]]), None, f(1, 2, 2, 2)]
    yield record("wider values", op, [run], num_heads=2, qkv_hidden_sizes=[2, 2, 6])
    op = "com.microsoft.MultiHeadAttention"
    run = [f(2, 2, 4), f(2, 3, 4), f(2, 3, 2), w(10), i([1, 1, 0], [0, 1, 1]), f(1, 2, 2, 3)]
    yield record("cross", op, [run], num_heads=2)
    yield record("keys as heads", op, [[f(1, 2, 4), f(1, 2, 3, 2), f(1, 2, 3, 2), w(12)]], num_heads=2)
    runs = [[*f(3, 1, new, 4), None, None, None, *f(2, 1, 2, past, 2)] for new, past in [(2, 0), (2, 2), (1, 3)]]
    yield record("past", op, runs, 3, num_heads=2, unidirectional=1)


def grouped(record):
    def step(tokens, room, lengths, *rest, width=8, packed=False):
        batch = len(lengths)
        fresh = [f(batch, tokens, n * width) for n in (2, 1, 1)]
        fresh = [np.concatenate(fresh, 2), None, None] if packed else fresh
        return [*fresh, *f(2, batch, 1, room, width), i(*lengths) - 1, np.array(max(lengths), np.int32), *rest]

    def case(name, runs, **attributes):
        return record(name, "com.microsoft.GroupQueryAttention", runs, 3, num_heads=2, kv_num_heads=1, **attributes)

    angles = [w(6, 8), w(6, 8)]
    yield case("padded prompt, steps, spare room", [step(3, 0, [3, 2]), step(1, 3, [4, 3]), step(2, 5, [3])])
    runs = [step(2, 0, [2], *angles, width=16, packed=True), step(1, 2, [3, 2], *angles, width=16, packed=True)]
    yield case("packed, rotary", runs, do_rotary=1)
    run = step(1, 1, [2], *angles, i([4], kind=np.int64), width=32)
    yield case("partial, interleaved, positions", [run], do_rotary=1, rotary_interleaved=1)
    yield case("window", [step(4, 0, [4]), step(1, 4, [5, 3])], local_window_size=2, scale=0.2, smooth_softmax=1)
    yield case("sinks", [step(2, 1, [3], None, None, None, f(1, 1, 2, 3), w(2))])
    yield case("softcap", [step(2, 1, [3], None, None, None, f(1, 2, 2, 3), w(2))], softcap=1.5, local_window_size=2)


def quantized(record):
    def codes(*shape):
        return (random.integers(0, 128, shape).astype(np.uint8),)

    scale, ids, mask = (np.array(0.01, np.float32),), i([1, 4, 2], [3, 0, 0]), i([1, 1, 1], [1, 0, 0])
    tables = [codes(5, 4), codes(6, 4), codes(2, 4), codes(4), codes(4)]
    zeros = [(np.array(zero, np.uint8),) for zero in (60, 50, 70, 20, 64)]
    run = [ids, mask, *tables, mask, *[scale] * 5, *zeros]
    yield record("segments", "com.microsoft.QEmbedLayerNormalization", [run], 2)
    run = [*codes(2, 3, 4), codes(4, 12), w(12), scale, (abs(f(12)) / 99,), i(3, 2), zeros[0], codes(12)]
    yield record("a scale for each column", "com.microsoft.QAttention", [run], num_heads=2)


def cases(record):
    for family in (layers, rotations, attentions, grouped, quantized):
        yield from family(record)
