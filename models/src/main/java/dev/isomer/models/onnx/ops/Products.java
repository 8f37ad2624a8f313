package dev.isomer.models.onnx.ops;

import static dev.isomer.models.onnx.ops.InputRule.BYTE;
import static dev.isomer.models.onnx.ops.InputRule.FLOAT;
import static dev.isomer.models.onnx.ops.InputRule.LIKE_FIRST;
import static dev.isomer.models.onnx.ops.InputRule.NUMBER;

import dev.isomer.formats.onnx.DataType;
import dev.isomer.tensor.Tensor;
import dev.isomer.tensor.Weights;

/** Matrix products. A constant float matrix on the right is packed once, which changes no bit. */
final class Products {
    private Products() {}

    static void define(Operators table) {
        table.add("MatMul", 1, node -> product(node, node.input(0), node.input(1)))
                .takes(NUMBER, LIKE_FIRST)
                .packs((node, store) -> packable(node) ? store.pack(node.input(1).transpose(0, 1)) : null);
        table.add("Gemm", 7, Products::gemm)
                .takes(FLOAT, LIKE_FIRST, LIKE_FIRST.optional())
                .attributes("alpha", "beta", "transA", "transB")
                .packs((node, store) -> packable(node) ? store.pack(turned(node, 1, "transB").transpose(0, 1)) : null);
        table.add("MatMulInteger", 10, Products::integers)
                .takes(BYTE, BYTE, LIKE_FIRST.optional(), BYTE.optional())
                .gives(_ -> DataType.INT32);
    }

    private static boolean packable(OnnxNode node) {
        return node.input(1).rank() == 2 && node.input(1).size() > 0 && node.type(1).isFloat();
    }

    private static Tensor product(OnnxNode node, Tensor a, Tensor b) {
        return node.packed() instanceof Weights packed ? node.ops().linear(a, packed) : node.ops().matmul(a, b);
    }

    private static Tensor turned(OnnxNode node, int input, String attribute) {
        node.require(node.input(input).rank() == 2, "it takes matrices, not " + node.input(input));
        return node.flag(attribute, false) ? node.input(input).transpose(0, 1) : node.input(input);
    }

    private static Tensor gemm(OnnxNode node) {
        Tensor product = product(node, turned(node, 0, "transA"), turned(node, 1, "transB"));
        float alpha = node.real("alpha", 1);
        float beta = node.real("beta", 1);
        Tensor scaled = alpha == 1 ? product : node.map(product, x -> x.mul(alpha));
        return !node.has(2) || beta == 0
                ? scaled
                : node.map(scaled, node.input(2).broadcastTo(product.dims()), (x, c) -> x.add(beta == 1 ? c : c.mul(beta)));
    }

    private static Tensor integers(OnnxNode node) {
        Tensor rows = Quantizing.given(node, 2);
        Tensor column = rows.rank() == 1 ? rows.reshape(-1, 1) : rows;
        return node.ops().matmulQuantized(node.input(0), column, node.input(1), Quantizing.given(node, 3));
    }
}
