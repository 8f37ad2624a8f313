package dev.isomer.models.onnx.ops;

import dev.isomer.compiler.Expr;
import dev.isomer.formats.onnx.DataType;
import dev.isomer.models.weights.ConstantStore;
import dev.isomer.tensor.Ops;
import dev.isomer.tensor.Tensor;
import dev.isomer.tensor.Weights;
import java.util.function.BinaryOperator;
import org.jspecify.annotations.Nullable;

/** Matrix products. A constant matrix on the right is packed once, which changes no bit. */
final class Multiplying extends OnnxNode {
    Multiplying(OnnxNode node) {
        super(node);
    }

    static void define(Section<Multiplying> table) {
        table.add("MatMul", 1, node -> node.fold(node::product))
                .takes(ANY_NUMBER, LIKE_FIRST)
                .packs(Multiplying::pack);
        table.add("Gemm", 7, Multiplying::gemm)
                .takes(NUMBER, LIKE_FIRST, LIKE_FIRST.optional())
                .reads("alpha", "beta", "transA", "transB")
                .packs(Multiplying::pack);
    }

    private @Nullable Weights pack(ConstantStore store) {
        boolean packable =
                input(1).rank() == 2 && input(1).size() > 0 && type(1).isFloat() && type(1) != DataType.FLOAT64;
        return packable ? store.pack(turned(1, "transB").transpose(0, 1)) : null;
    }

    private Tensor product(Ops on, Tensor a, Tensor b) {
        Weights packed = value(1).packed();
        return packed != null ? on.linear(a, packed) : on.matmul(a, b);
    }

    private Tensor turned(int input, String attribute) {
        require(input(input).rank() == 2, "it takes matrices, not " + input(input));
        return flag(attribute, false) ? input(input).transpose(0, 1) : input(input);
    }

    private Tensor gemm() {
        Tensor product = product(ops, turned(0, "transA"), turned(1, "transB"));
        float alpha = real("alpha", 1);
        float beta = real("beta", 1);
        if (!type(0).isFloat() && (alpha != 1 || (has(2) && beta != 1))) {
            throw unsupported("it scales integers");
        }
        Tensor scaled = alpha == 1 ? product : map(product, x -> x.mul(alpha));
        BinaryOperator<Expr> add = (x, c) -> x.add(beta == 1 ? c : c.mul(beta));
        return has(2) && beta != 0 ? map(scaled, input(2).broadcastTo(product.dims()), add) : scaled;
    }
}
