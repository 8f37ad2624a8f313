package dev.isomer.models.onnx.ops;

import dev.isomer.compiler.ElementType;
import dev.isomer.compiler.Expr;
import dev.isomer.formats.onnx.DataType;
import dev.isomer.models.onnx.file.StorageTypes;
import dev.isomer.tensor.Dim;
import dev.isomer.tensor.Tensor;
import java.util.List;
import java.util.Map;

/** Linear quantization. */
final class Quantizing extends OnnxNode {
    private static final InputRule CODES =
            InputRule.of(type -> type.isNarrow() || INTEGER.admits().test(type, type));

    Quantizing(OnnxNode node) {
        super(node);
    }

    static void define(Section<Quantizing> table) {
        Map.of("", 10, "com.microsoft.", 1).forEach((domain, since) -> {
            table.add(
                            domain + "QuantizeLinear",
                            since,
                            node -> node.codes(node.spread(1), node.spread(2), node.codeType()))
                    .takes(NUMBER, FLOAT, CODES.optional())
                    .reads("axis", "block_size", "output_dtype", "saturate")
                    .choice("precision", "0", "1")
                    .gives(Quantizing::codeType);
            table.add(domain + "DequantizeLinear", since, Quantizing::dequantize)
                    .takes(CODES, FLOAT, LIKE_FIRST.optional())
                    .reads("axis", "block_size", "output_dtype")
                    .gives(node -> node.outputType(node.type(1)));
        });
        table.add("DynamicQuantizeLinear", 11, Quantizing::dynamic).outputs(3).gives(_ -> DataType.UINT8);
    }

    private DataType outputType(DataType otherwise) {
        return integer("output_dtype", 0) == 0 ? otherwise : type("output_dtype");
    }

    private DataType codeType() {
        DataType type = has(2) ? type(2) : outputType(DataType.UINT8);
        require(CODES.admits().test(type, type) && type.bits() <= Short.SIZE, "it cannot quantize to " + type);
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
        return ofBlocks(this, given, axis(1), x.dim(axis(1)), block).broadcastTo(x.dims());
    }

    /** Repeats each element along an axis for a block, until the axis has this length. */
    static Tensor ofBlocks(OnnxNode node, Tensor given, int axis, Dim length, int block) {
        return node.ops.gather(given, node.map(node.ops.arange(length), i -> i.div(block)), axis);
    }

    /** Returns the integer or the float that a code is. */
    static Expr number(Expr code, DataType type) {
        return type.isMinifloat() ? Minifloats.decode(code, type) : code;
    }

    private Tensor dequantize() {
        DataType type = type(0);
        Tensor steps =
                map(input(0), spread(2), (code, zero) -> number(code, type).sub(number(zero.to(code.type()), type)));
        return ops.multiply(convert(steps, ElementType.F32), spread(1));
    }

    private Expr code(Expr scaled, Expr zero, DataType type) {
        if (type.isMinifloat()) {
            return Minifloats.encode(scaled.add(number(zero, type)), type, flag("saturate", true));
        }
        Expr code = scaled.round().add(zero.toFloat()).saturate(StorageTypes.of(type));
        int least = type.isSignedInteger() ? -(1 << (type.bits() - 1)) : 0;
        return type.isNarrow() ? code.max(least).min(least + (1 << type.bits()) - 1) : code;
    }

    private Tensor codes(Tensor scale, Tensor zero, DataType type) {
        return map(List.of(input(0), scale, zero), x -> code(x.get(0).toFloat().div(x.get(1)), x.get(2), type));
    }

    private Tensor dynamic() {
        Tensor least = ops.min(input(0));
        Tensor most = ops.max(input(0));
        Tensor scale =
                map(least, most, (low, high) -> ByteRange.between(low, high).scale());
        Tensor zero = map(
                least, most, (low, high) -> ByteRange.between(low, high).zero().toInt());
        give(1, DataType.FLOAT32, scale);
        give(2, DataType.UINT8, zero);
        return codes(scale, zero, DataType.UINT8);
    }
}
