package dev.isomer.models.onnx.ops;

import dev.isomer.compiler.ElementType;
import dev.isomer.compiler.Expr;
import dev.isomer.formats.onnx.DataType;
import dev.isomer.models.onnx.file.StorageTypes;
import dev.isomer.tensor.Dim;
import dev.isomer.tensor.Tensor;
import java.util.List;
import java.util.Set;

/** Linear quantization. */
final class Quantizing extends OnnxNode {
    private static final Set<DataType> CODES = Set.of(DataType.INT8, DataType.UINT8, DataType.INT16, DataType.UINT16);

    Quantizing(OnnxNode node) {
        super(node);
    }

    static void define(Section<Quantizing> table) {
        table.add("QuantizeLinear", 10, node -> node.codes(node.spread(1), node.spread(2), node.codeType()))
                .takes(NUMBER, FLOAT, INTEGER.optional())
                .reads("axis", "block_size", "output_dtype", "saturate")
                .gives(Quantizing::codeType);
        table.add("DequantizeLinear", 10, Quantizing::dequantize)
                .takes(INTEGER, FLOAT, LIKE_FIRST.optional())
                .reads("axis", "block_size", "output_dtype")
                .gives(node -> node.outputType(node.type(1)));
        table.add("DynamicQuantizeLinear", 11, Quantizing::dynamic).outputs(3).gives(_ -> DataType.UINT8);
    }

    private DataType outputType(DataType otherwise) {
        return integer("output_dtype", 0) == 0 ? otherwise : type("output_dtype");
    }

    private DataType codeType() {
        DataType type = has(2) ? type(2) : outputType(DataType.UINT8);
        require(CODES.contains(type), "it cannot quantize to " + type);
        return type;
    }

    /** Returns scales or zero points, as a scalar if there is one for all. The default is 0. */
    static Tensor given(OnnxNode node, int input) {
        Tensor given = node.has(input) ? node.input(input) : Tensor.zeros(ElementType.I32);
        return given.dims().stream().allMatch(ONE::isEqualTo) ? given.reshape() : given;
    }

    /** Returns them so that they broadcast to the first input: one for all, for each index, or for each block. */
    private Tensor spread(int input) {
        Tensor given = given(this, input);
        Tensor x = input(0);
        int block = integer("block_size", 0);
        if (given.rank() == 0 || block <= 0) {
            return given.rank() == 0 ? given : along(given, x, axis(1));
        }
        Dim count = x.dim(axis(1)).plus(block - 1L).div(block);
        boolean fits = given.rank() == x.rank() && count.isEqualTo(given.dim(axis(1)));
        require(fits, given + " does not fit blocks of " + block + " in " + x);
        Tensor blocks = map(ops.arange(x.dim(axis(1))), i -> i.div(block));
        return ops.gather(given, blocks, axis(1)).broadcastTo(x.dims());
    }

    private Tensor dequantize() {
        Tensor steps = map(input(0), spread(2), (code, zero) -> code.sub(zero.to(code.type())));
        return ops.multiply(convert(steps, ElementType.F32), spread(1));
    }

    private static Expr code(Expr scaled, Expr zero, DataType type) {
        return scaled.round().add(zero.toFloat()).saturate(StorageTypes.of(type));
    }

    private Tensor codes(Tensor scale, Tensor zero, DataType type) {
        return map(List.of(input(0), scale, zero), x -> code(x.get(0).toFloat().div(x.get(1)), x.get(2), type));
    }

    private Tensor dynamic() {
        Tensor least = map(ops.min(input(0)), x -> x.min(0));
        Tensor scale = map(least, ops.max(input(0)), (low, high) -> {
            Expr range = high.max(0).sub(low);
            return Expr.select(range.eq(0), Expr.of(1f), range.div(255f));
        });
        Tensor zero = map(least, scale, (low, step) -> code(low.div(step).neg(), Expr.of(0f), DataType.UINT8));
        give(1, DataType.FLOAT32, scale);
        give(2, DataType.UINT8, zero);
        return codes(scale, zero, DataType.UINT8);
    }
}
