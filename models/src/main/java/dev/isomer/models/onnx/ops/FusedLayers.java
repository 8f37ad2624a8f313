package dev.isomer.models.onnx.ops;

import static dev.isomer.compiler.Expr.select;

import dev.isomer.compiler.ElementType;
import dev.isomer.formats.onnx.DataType;
import dev.isomer.models.weights.ConstantStore;
import dev.isomer.tensor.Ops;
import dev.isomer.tensor.Tensor;
import dev.isomer.tensor.Weights;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.function.BiFunction;
import java.util.stream.IntStream;
import org.jspecify.annotations.Nullable;

/** The layers that ONNX Runtime's optimizers fuse. They are taken apart again, since the graph's passes fuse ops themselves. */
final class FusedLayers extends OnnxNode {
    private static final String ACTIVATION = "activation";

    FusedLayers(OnnxNode node) {
        super(node);
    }

    static void define(Section<FusedLayers> table) {
        InputRule spare = LIKE_FIRST.optional();
        table.unary("com.microsoft.Gelu", 1, Ops::gelu);
        table.add("com.microsoft.BiasGelu", 1, node -> node.ops.gelu(node.biased(1)))
                .takes(FLOAT, LIKE_FIRST);
        table.add("com.microsoft.FastGelu", 1, node -> node.ops.geluTanh(node.biased(1)))
                .takes(FLOAT, spare);
        table.add("com.microsoft.QuickGelu", 1, FusedLayers::quickGelu).reads("alpha");
        table.add("com.microsoft.SkipLayerNormalization", 1, node -> node.layerNorm(node.skipped(4), 2))
                .takes(FLOAT, LIKE_FIRST, FLOAT, FLOAT.optional(), FLOAT.optional())
                .reads("epsilon")
                .outputs(4)
                .refuses("its statistics as outputs", node -> node.wants(1) || node.wants(2));
        table.add("com.microsoft.SkipSimplifiedLayerNormalization", 1, FusedLayers::skipRmsNorm)
                .takes(FLOAT, LIKE_FIRST, FLOAT, FLOAT.optional())
                .reads("epsilon")
                .outputs(4)
                .refuses("its statistics as outputs", node -> node.wants(1) || node.wants(2));
        InputRule ids = INDEX.optional();
        table.add("com.microsoft.EmbedLayerNormalization", 1, FusedLayers::embed)
                .takes(INDEX, ids, FLOAT, FLOAT, FLOAT.optional(), FLOAT, FLOAT, ids, ids)
                .reads("epsilon", "mask_index_type")
                .gives(node -> node.type(2))
                .outputs(3);
        InputRule scale = FLOAT.optional();
        InputRule zero = BYTE.optional();
        table.add("com.microsoft.QEmbedLayerNormalization", 1, FusedLayers::embedQuantized)
                .takes(
                        INDEX, ids, BYTE, BYTE, zero, BYTE, BYTE, ids, FLOAT, FLOAT, scale, FLOAT, FLOAT, BYTE, BYTE,
                        zero, BYTE, BYTE)
                .reads("epsilon", "mask_index_type")
                .gives(_ -> DataType.FLOAT32)
                .outputs(2);
        table.add("com.microsoft.FusedMatMul", 1, FusedLayers::matmul)
                .takes(FLOAT, LIKE_FIRST)
                .reads("alpha", "transA", "transB", "transBatchA", "transBatchB")
                .packs(FusedLayers::packMatrix);
        table.add("com.microsoft.FusedGemm", 1, FusedLayers::gemm)
                .takes(FLOAT, LIKE_FIRST, spare)
                .reads("alpha", "beta", "transA", "transB", "activation_alpha", "activation_beta", "activation_gamma")
                .choice(
                        ACTIVATION,
                        "Relu",
                        "Elu",
                        "HardSigmoid",
                        "LeakyRelu",
                        "Selu",
                        "Sigmoid",
                        "Softplus",
                        "Softsign",
                        "Tanh",
                        "ThresholdedRelu")
                .packs((node, store) -> node.packAs("Gemm", store));
        Windowing.sliding(table, "com.microsoft.FusedConv", FusedLayers::convolve)
                .takes(FLOAT, LIKE_FIRST, spare, spare)
                .reads("group", "activation_params")
                .choice(
                        ACTIVATION,
                        "Identity",
                        "Clip",
                        "HardSigmoid",
                        "HardSwish",
                        "LeakyRelu",
                        "Relu",
                        "Sigmoid",
                        "Tanh")
                .packs((node, store) -> node.packAs("Conv", store));
    }

    private Tensor biased(int bias) {
        return has(bias) ? ops.add(input(0), along(input(bias), input(0), input(0).rank() - 1)) : input(0);
    }

    private Tensor quickGelu() {
        float alpha = real("alpha", 1.702f);
        return alpha == 1 ? ops.silu(input(0)) : ops.multiply(input(0), ops.sigmoid(map(input(0), x -> x.mul(alpha))));
    }

    private Tensor skipped(int bias) {
        Tensor sum = ops.add(biased(bias), input(1).broadcastTo(input(0).dims()));
        give(3, type(0), sum);
        return sum;
    }

    private float epsilon() {
        return real("epsilon", 1e-12f);
    }

    /** The input after the weight is the bias. */
    private Tensor layerNorm(Tensor x, int weight) {
        Tensor bias = has(weight + 1)
                ? input(weight + 1)
                : scalar(0).broadcastTo(input(weight).dims());
        return ops.layerNorm(x, input(weight), bias, epsilon());
    }

    private Tensor skipRmsNorm() {
        return ops.rmsNorm(skipped(3), input(2), epsilon());
    }

    private Tensor embed() {
        Tensor sum = embedded(has(8) ? input(8) : null, (table, ids) -> ops.embedding(input(table), ids));
        give(2, type(2), sum);
        return layerNorm(sum, 5);
    }

    private Tensor embedQuantized() {
        Tensor sum = embedded(null, (table, ids) -> dequantized(ops.gather(input(table), ids, 0), table));
        return ops.layerNorm(sum, dequantized(input(5), 5), dequantized(input(6), 6), epsilon());
    }

    /** An input's scale comes 6 inputs after it, and its zero point 11. */
    private Tensor dequantized(Tensor codes, int input) {
        require(has(input + 6) && has(input + 11), "its input " + input + " needs a scale and a zero point");
        List<Tensor> operands = List.of(codes, single(input + 11), single(input + 6));
        return map(operands, x -> x.get(0).sub(x.get(1)).toFloat().mul(x.get(2)));
    }

    /** Returns the sum of the embeddings of words, positions and segments, and gives each row's count of tokens as the second output. */
    private Tensor embedded(@Nullable Tensor positions, BiFunction<Integer, Tensor, Tensor> rows) {
        Tensor ids = input(0);
        require(ids.rank() == 2, "it takes ids in two dimensions, not " + ids);
        require(has(1) == has(4), "it takes segment ids and their embeddings together");
        Tensor mask = has(7) ? input(7) : Tensor.zeros(ElementType.I32);
        give(1, DataType.INT32, ops.sum(map(mask.broadcastTo(ids.dims()), x -> select(x.eq(1), 1, 0)), 1));
        Tensor sum = ops.add(rows.apply(2, ids), rows.apply(3, positions != null ? positions : ops.arange(ids.dim(1))));
        return has(1) ? ops.add(sum, rows.apply(4, input(1))) : sum;
    }

    /** With {@code transBatch}, a matrix's rows are the first dimension, ahead of the batch. */
    private Tensor operand(int input, String name) {
        Tensor x = input(input);
        for (int d = 0; flag("transBatch" + name, false) && d < x.rank() - 2; d++) {
            x = x.transpose(d, d + 1);
        }
        return flag("trans" + name, false) && x.rank() > 1 ? x.transpose(-2, -1) : x;
    }

    private @Nullable Weights packMatrix(ConstantStore store) {
        return isMatrix(1) ? store.pack(operand(1, "B").transpose(0, 1)) : null;
    }

    private Tensor matmul() {
        Weights packed = value(1).packed();
        Tensor product =
                packed != null ? ops.linear(operand(0, "A"), packed) : ops.matmul(operand(0, "A"), operand(1, "B"));
        float alpha = real("alpha", 1);
        return alpha == 1 ? product : map(product, x -> x.mul(alpha));
    }

    private @Nullable Weights packAs(String op, ConstantStore store) {
        OnnxNode plain = as(op, proto.attributes(), values);
        return Operators.of(plain.proto).pack(plain, store);
    }

    private Tensor run(String op, Map<String, Object> attributes, List<@Nullable OnnxValue> inputs) {
        OnnxNode plain = as(op, attributes, inputs);
        return Operators.of(plain.proto).map(plain);
    }

    private Tensor activated(Tensor x, Map<String, Object> attributes) {
        List<@Nullable OnnxValue> inputs = new ArrayList<>(List.of(held(DataType.FLOAT32, x)));
        return run(choice(ACTIVATION), attributes, inputs);
    }

    private Tensor gemm() {
        require(has(ACTIVATION), "its attribute activation is missing");
        Map<String, Object> attributes = new HashMap<>();
        List.of("alpha", "beta", "gamma").stream()
                .filter(name -> has("activation_" + name))
                .forEach(name -> attributes.put(name, real("activation_" + name, 0)));
        return activated(run("Gemm", proto.attributes(), values), attributes);
    }

    /** Its fourth input is added before the activation. */
    private Tensor convolve() {
        Tensor y = run("Conv", proto.attributes(), values);
        y = has(3) ? ops.add(y, input(3).broadcastTo(y.dims())) : y;
        float[] numbers = reals("activation_params");
        if (choice(ACTIVATION).equals("Clip")) {
            require(numbers.length == 2, "its activation_params must be two numbers for Clip");
            return ops.clip(y, scalar(numbers[0]), scalar(numbers[1]));
        }
        Map<String, Object> attributes = new HashMap<>();
        IntStream.range(0, Math.min(2, numbers.length))
                .forEach(i -> attributes.put(i == 0 ? "alpha" : "beta", numbers[i]));
        return activated(y, attributes);
    }
}
