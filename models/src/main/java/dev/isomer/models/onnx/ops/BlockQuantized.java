package dev.isomer.models.onnx.ops;

import dev.isomer.compiler.ElementType;
import dev.isomer.compiler.Expr;
import dev.isomer.formats.onnx.DataType;
import dev.isomer.tensor.BlockMatrix;
import dev.isomer.tensor.Dim;
import dev.isomer.tensor.Tensor;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.function.UnaryOperator;
import java.util.stream.IntStream;

/** The ops on weights that ONNX Runtime has quantized in blocks. The weights keep their width in memory. */
final class BlockQuantized extends OnnxNode {
    private static final int LANES = 32;

    /** The {@code accuracy_level} that lets activations be rounded to 8 bits. */
    private static final int INT8_LEVEL = 4;

    private static final InputRule PACKED = InputRule.of(type -> type == DataType.UINT8);
    private static final InputRule CODES = InputRule.of(type -> type == DataType.UINT8 || type.isNarrow());

    BlockQuantized(OnnxNode node) {
        super(node);
    }

    static void define(Section<BlockQuantized> table) {
        table.add("com.microsoft.MatMulNBits", 1, BlockQuantized::product)
                .takes(FLOAT, PACKED, FLOAT, NUMBER.optional(), INDEX.optional(), FLOAT.optional())
                .reads("K", "N", "accuracy_level")
                .choice("bits", "4", "2", "8")
                .choice("block_size", "16", "32", "64", "128", "256")
                .choice("weight_prepacked", "0")
                .refusesInputs(4, "g_idx")
                .packs(List.of(1, 2, 3), List.of(), BlockQuantized::pack);
        table.add("com.microsoft.GatherBlockQuantized", 1, BlockQuantized::gather)
                .takes(CODES, INDEX, FLOAT, LIKE_FIRST.optional())
                .reads("block_size", "gather_axis", "quantize_axis")
                .choice("bits", "4", "2", "8")
                .gives(node -> node.type(2));
    }

    private int bits() {
        return integer("bits", 4);
    }

    private Tensor middle() {
        return Tensor.copyOf(new int[] {1 << (bits() - 1)}).reshape();
    }

    /** Returns the codes that bytes hold along their last dimension, the lowest bits first. */
    private Tensor unpacked(Tensor bytes) {
        int bits = bits();
        Tensor places = ops.arange(Dim.of(Byte.SIZE / bits));
        Tensor codes = map(
                bytes.unsqueeze(bytes.rank()),
                places,
                (packed, place) -> packed.shiftRight(place.mul(bits)).and((1 << bits) - 1));
        List<Dim> shape = new ArrayList<>(bytes.dims());
        shape.add(shape.removeLast().times(Byte.SIZE / bits));
        return reshape(codes, shape);
    }

    /** Returns an input as a row for each output, which it must be. */
    private Tensor rows(int input, long length) {
        long outputs = integer("N");
        require(
                input(input).size() % outputs == 0 && input(input).size() / outputs == length,
                "its input " + input + " must have " + outputs + " rows of " + length + ", but is " + input(input));
        return reshape(input(input), List.of(Dim.of(outputs), Dim.of(length)));
    }

    private Tensor inPanels(Tensor rows, ElementType type) {
        long lanes = rows.shape(0) % LANES == 0 ? LANES : rows.shape(0);
        Tensor panels = reshape(rows, List.of(Dim.of(rows.shape(0) / lanes), Dim.of(lanes), rows.dim(1)));
        return ops.convert(convert(panels, type).transpose(1, 2), type);
    }

    /** Moves each code of four bytes to where a {@link BlockMatrix} has it. */
    private Expr word(List<Expr> bytes) {
        int bits = bits();
        int inByte = Byte.SIZE / bits;
        Expr word = Expr.of(0);
        for (int i = 0; i < Integer.SIZE / bits; i++) {
            Expr code = bytes.get(i / inByte).shiftRight(i % inByte * bits).and((1 << bits) - 1);
            word = word.or(code.shiftLeft(i % Integer.BYTES * Byte.SIZE + i / Integer.BYTES * bits));
        }
        return word;
    }

    private BlockMatrix matrix() {
        require(has(1) && has(2) && type(1) == DataType.UINT8, "it needs weights of uint8, and their scales");
        require(integer("K") > 0 && integer("N") > 0, "its K and N must be positive");
        long blocks = Math.ceilDiv(integer("K"), integer("block_size"));
        Tensor bytes =
                rows(1, blocks * integer("block_size") * bits() / Byte.SIZE).reshape(integer("N"), -1, Integer.BYTES);
        List<Tensor> four = IntStream.range(0, Integer.BYTES)
                .mapToObj(i -> bytes.slice(2, i, i + 1L).squeeze(2))
                .toList();
        Tensor zeros = middle();
        if (has(3) && type(3) == DataType.UINT8) {
            Tensor all = unpacked(rows(3, Math.ceilDiv(blocks * bits(), Byte.SIZE)));
            zeros = inPanels(all.slice(1, 0, blocks), ElementType.U8);
        } else if (has(3)) {
            zeros = inPanels(rows(3, blocks), input(3).type());
        }
        return new BlockMatrix(
                inPanels(map(four, this::word), ElementType.I32),
                inPanels(rows(2, blocks), input(2).type()),
                zeros,
                bits());
    }

    private void pack(PackedParts packing) {
        BlockMatrix matrix = matrix();
        packing.put("codes", matrix.codes());
        packing.put("scales", matrix.scales());
        packing.put("zeros", matrix.zeros());
    }

    private Tensor product() {
        boolean fits = input(0).rank() > 0 && input(0).dim(-1).isEqualTo(Dim.of(integer("K")));
        require(fits, "the rows of " + input(0) + " are not of its K, " + integer("K"));
        BlockMatrix matrix =
                isPacked() ? new BlockMatrix(part("codes"), part("scales"), part("zeros"), bits()) : matrix();
        // ONNX Runtime rounds nothing where the zero points are floats.
        boolean rounded = integer("accuracy_level", 0) == INT8_LEVEL && !(has(3) && type(3).isFloat());
        Tensor y = ops.matmulBlocks(input(0), matrix, rounded);
        return has(5) ? ops.add(y, along(input(5), y, y.rank() - 1)) : y;
    }

    /** As in ONNX Runtime, an index that is out of range gives zeros. */
    private Tensor gather() {
        int rank = input(0).rank();
        int axis = dimension(integer("gather_axis", 0), rank);
        int blocked = dimension(integer("quantize_axis", 1), rank);
        boolean packed = type(0) == DataType.UINT8;
        require(!packed || bits() == Byte.SIZE || axis < rank - 1, "it cannot gather along the packed axis");
        long[] shape = input(0).shape();
        long length = shape[axis];
        shape[rank - 1] *= packed ? Byte.SIZE / bits() : 1;
        long extent = shape[blocked];
        int given = integer("block_size", 128);
        require(given >= 0 && length > 0, "it needs a block_size that is not negative, and something to gather");
        int block = given == 0 ? Math.clamp(extent, 1, Integer.MAX_VALUE) : given;
        shape[blocked] = Math.ceilDiv(extent, block);
        Tensor found = map(input(1), i -> i.ge(-length).and(i.lt(length)));
        Tensor indices =
                map(input(1), found, (i, valid) -> Expr.select(valid, i.toInt().mod((int) length), 0));
        Tensor taken = axis == blocked ? map(indices, i -> i.div(block)) : indices;
        int later = blocked < axis ? blocked : blocked + indices.rank() - 1;
        UnaryOperator<Tensor> spread =
                x -> axis == blocked ? x : Quantizing.ofBlocks(this, x, later, Dim.of(extent), block);
        Tensor codes = ops.gather(input(0), indices, axis);
        Tensor zeros = packed ? middle() : scalar(0);
        if (has(3) && packed) {
            long count = shape[rank - 1];
            Tensor bytes = ops.gather(
                    input(3).broadcastTo(ending(shape, Math.ceilDiv(count * bits(), Byte.SIZE))), taken, axis);
            zeros = spread.apply(bits() == Byte.SIZE ? bytes : unpacked(bytes).slice(bytes.rank() - 1, 0, count));
        } else if (has(3)) {
            zeros = spread.apply(ops.gather(input(3).broadcastTo(shape), taken, axis));
        }
        List<Dim> ones = new ArrayList<>(found.dims());
        ones.addAll(Collections.nCopies(rank - 1 - axis, ONE));
        List<Tensor> operands = List.of(
                packed && bits() < Byte.SIZE ? unpacked(codes) : codes,
                zeros,
                spread.apply(ops.gather(input(2).broadcastTo(shape), taken, axis)),
                reshape(found, ones));
        return map(operands, x -> {
            Expr steps =
                    Quantizing.number(x.get(0), type(0)).toFloat().sub(x.get(1).toFloat());
            return Expr.select(x.get(3), steps.mul(x.get(2)), 0f);
        });
    }

    private static long[] ending(long[] shape, long last) {
        long[] changed = shape.clone();
        changed[shape.length - 1] = last;
        return changed;
    }
}
