package dev.isomer.models.onnx.ops;

import static dev.isomer.models.onnx.ops.InputRule.FLOAT;
import static dev.isomer.models.onnx.ops.InputRule.INTEGER;
import static dev.isomer.models.onnx.ops.InputRule.LIKE_FIRST;
import static dev.isomer.models.onnx.ops.InputRule.NUMBER;

import dev.isomer.formats.onnx.DataType;
import dev.isomer.compiler.ElementType;
import dev.isomer.compiler.Expr;
import dev.isomer.models.onnx.file.StorageTypes;
import dev.isomer.tensor.Dim;
import dev.isomer.tensor.Tensor;
import java.util.List;
import java.util.Set;
import java.util.stream.IntStream;

/** Linear quantization. */
final class Quantizing {
    private static final Set<DataType> CODES = Set.of(DataType.INT8, DataType.UINT8, DataType.INT16, DataType.UINT16);

    private Quantizing() {}

    static void define(Operators table) {
        table.add("QuantizeLinear", 10, node -> codes(node, spread(node, 1), spread(node, 2), codeType(node)))
                .takes(NUMBER, FLOAT, INTEGER.optional())
                .attributes("axis", "block_size", "output_dtype", "saturate")
                .gives(Quantizing::codeType);
        table.add("DequantizeLinear", 10, Quantizing::dequantize)
                .takes(INTEGER, FLOAT, LIKE_FIRST.optional())
                .attributes("axis", "block_size", "output_dtype")
                .gives(node -> outputType(node, node.type(1)));
        table.add("DynamicQuantizeLinear", 11, Quantizing::dynamic).takes(FLOAT).outputs(3).gives(_ -> DataType.UINT8);
    }

    private static DataType outputType(OnnxNode node, DataType otherwise) {
        return node.integer("output_dtype", 0) == 0 ? otherwise : node.type("output_dtype");
    }

    private static DataType codeType(OnnxNode node) {
        DataType type = node.has(2) ? node.type(2) : outputType(node, DataType.UINT8);
        node.require(CODES.contains(type), "it cannot quantize to " + type);
        return type;
    }

    /** Returns scales or zero points, as a scalar if there is one for all. The default is 0. */
    static Tensor given(OnnxNode node, int input) {
        Tensor given = node.has(input) ? node.input(input) : Tensor.zeros(ElementType.I32);
        return given.dims().stream().allMatch(Dim.of(1)::isEqualTo) ? given.reshape() : given;
    }

    /** Returns them so that they broadcast to the first input: one for all, for each index, or for each block. */
    private static Tensor spread(OnnxNode node, int input) {
        Tensor given = given(node, input);
        if (given.rank() == 0) {
            return given;
        }
        Tensor x = node.input(0);
        int axis = node.axis(node.integer("axis", 1), x.rank());
        int block = node.integer("block_size", 0);
        if (block <= 0) {
            return Reshaping.along(node, given, x, axis);
        }
        boolean fits = given.rank() == x.rank() && given.dim(axis).isEqualTo(x.dim(axis).plus(block - 1L).div(block));
        node.require(fits, given + " does not fit blocks of " + block + " in " + x);
        Tensor blocks = node.map(node.ops().arange(x.dim(axis)), i -> i.div(block));
        return node.ops().gather(given, blocks, axis).broadcastTo(x.dims());
    }

    private static Tensor dequantize(OnnxNode node) {
        return node.map(
                List.of(node.input(0), spread(node, 2), spread(node, 1)),
                x -> x.get(0).sub(x.get(1).to(x.get(0).type())).toFloat().mul(x.get(2)));
    }

    private static Expr code(Expr scaled, Expr zero, DataType type) {
        return scaled.round().add(zero.toFloat()).saturate(StorageTypes.of(type));
    }

    private static Tensor codes(OnnxNode node, Tensor scale, Tensor zero, DataType type) {
        return node.map(List.of(node.input(0), scale, zero), x -> code(x.get(0).toFloat().div(x.get(1)), x.get(2), type));
    }

    private static Tensor dynamic(OnnxNode node) {
        int[] all = IntStream.range(0, node.input(0).rank()).toArray();
        Tensor least = node.map(node.ops().min(node.input(0), all), x -> x.min(0));
        Tensor scale = node.map(least, node.ops().max(node.input(0), all), (low, high) -> {
            Expr range = high.max(0).sub(low);
            return Expr.select(range.eq(0), Expr.of(1f), range.div(255f));
        });
        Tensor zero = node.map(least, scale, (low, step) -> code(low.div(step).neg(), Expr.of(0f), DataType.UINT8));
        node.give(1, DataType.FLOAT32, scale);
        node.give(2, DataType.UINT8, zero);
        return codes(node, scale, zero, DataType.UINT8);
    }
}
