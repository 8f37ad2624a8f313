package dev.isomer.models.onnx.ops;

import dev.isomer.formats.onnx.DataType;
import dev.isomer.tensor.Dim;
import dev.isomer.tensor.Graph;
import dev.isomer.tensor.Ops;
import dev.isomer.tensor.ScatterMode;
import dev.isomer.tensor.Tensor;
import java.util.List;
import java.util.stream.IntStream;

/** The ops whose elements decide how many results there are. Each gives as many as there could be, and the count of the true ones. */
final class Selecting extends OnnxNode {
    private static final Tensor NONE = Tensor.copyOf(new int[] {0});
    private static final Tensor UNIT = Tensor.copyOf(new int[] {1});

    Selecting(OnnxNode node) {
        super(node);
    }

    static void define(Section<Selecting> table) {
        InputRule data = ANY.except(DataType::isNarrow);
        table.add("NonZero", 9, Selecting::nonZero)
                .takes(data)
                .gives(_ -> DataType.INT64)
                .counted((_, _) -> 1);
        table.add("Compress", 9, Selecting::compress)
                .takes(ANY, BOOL)
                .reads("axis")
                .counted((node, _) -> node.integer("axis", 0));
        table.add("Unique", 11, Selecting::unique)
                .takes(data)
                .reads("axis", "sorted")
                .outputs(4)
                .counted((node, output) -> output == 2 ? null : (Integer) (output == 0 ? node.integer("axis", 0) : 0));
    }

    private static Tensor zeros(Dim length) {
        return NONE.broadcastTo(List.of(length));
    }

    /** Returns where a mask of zeros and ones has its ones, in row-major order and then padded with 0, and gives their count. */
    static Tensor positions(OnnxNode node, Tensor mask) {
        Tensor ones = node.flat(mask);
        node.give(Operators.of(node.proto).outputs, DataType.INT64, node.ops.sum(ones, true, 0));
        return padded(node.ops, ones);
    }

    /** Returns where a vector of zeros and ones has its ones, and then 0 up to its length. */
    static Tensor padded(Ops ops, Tensor ones) {
        Dim length = ones.dim(0);
        Tensor places = ops.where(ones, ops.cumsum(ones, 0, true), ints(ops, List.of(length)));
        return ops.scatter(zeros(length.plus(1)), places, ops.arange(length), 0, ScatterMode.REPLACE)
                .slice(0, ZERO, length);
    }

    private Tensor nonZero() {
        Tensor x = input(0);
        Tensor found = positions(this, map(x, v -> v.ne(0))).unsqueeze(0);
        if (x.rank() == 0) {
            return found.slice(0, 0, 0);
        }
        List<Dim> strides =
                IntStream.of(from(0)).mapToObj(d -> span(x, d + 1, x.rank())).toList();
        Tensor steps = ops.divide(found, ints(ops, strides).unsqueeze(1));
        return ops.remainder(steps, ints(ops, x.dims()).unsqueeze(1));
    }

    private Tensor compress() {
        require(input(1).rank() == 1, "its condition must be a vector, but is " + input(1));
        Tensor x = has("axis") ? input(0) : flat(input(0));
        int axis = has("axis") ? axis(0) : 0;
        Tensor condition = input(1).slice(0, ZERO, input(1).dim(0).min(x.dim(axis)));
        return ops.gather(x, positions(this, condition), axis);
    }

    /** Sorts the slices, finds where each run of equal ones starts, and gathers those. */
    private Tensor unique() {
        Tensor x = has("axis") ? input(0) : flat(input(0));
        int axis = has("axis") ? axis(0) : 0;
        int[] axisFirst = IntStream.concat(
                        IntStream.of(axis), IntStream.range(0, x.rank()).filter(d -> d != axis))
                .toArray();
        Tensor rows = matrix(ordered(x).permute(axisFirst), 1);
        Dim length = rows.dim(0);
        Tensor index = ops.arange(length);
        Tensor order = lexicographic(rows, index);
        Tensor sorted = ops.gather(rows, order, 0);
        Tensor before = ops.gather(sorted, ops.maximum(ops.subtract(index, UNIT), NONE), 0);
        Tensor starts = ops.logicalOr(ops.sum(ops.notEqual(sorted, before), 1), ops.equal(index, NONE));
        Tensor runs = ops.subtract(ops.cumsum(starts, 0), UNIT);
        Tensor firsts = ops.gather(order, positions(this, starts), 0);
        Tensor inverse = ops.scatter(zeros(length), order, runs, 0, ScatterMode.REPLACE);
        Tensor counts = ops.scatter(zeros(length), runs, UNIT, 0, ScatterMode.ADD);
        if (!flag("sorted", true)) {
            Tensor appearance = ops.argsort(ops.where(counts, firsts, ints(ops, List.of(length))), 0);
            firsts = ops.gather(firsts, appearance, 0);
            counts = ops.gather(counts, appearance, 0);
            inverse = ops.gather(ops.argsort(appearance, 0), inverse, 0);
        }
        give(1, DataType.INT64, firsts);
        give(2, DataType.INT64, inverse);
        give(3, DataType.INT64, counts);
        return ops.gather(x, firsts, axis);
    }

    /** Returns the order of the rows: a stable sort by each column, from the last. */
    private Tensor lexicographic(Tensor rows, Tensor index) {
        if (rows.dim(1).isEqualTo(ZERO)) {
            return index;
        }
        Tensor columns = ops.flip(rows.transpose(0, 1), 0);
        return ((Graph.Scope) ops)
                .loop(rows.dim(1), List.of(index), (body, column, carried) -> {
                    Tensor keys = body.gather(body.gather(columns, column, 0), carried.getFirst(), 0);
                    return List.of(body.gather(carried.getFirst(), body.argsort(keys, 0), 0));
                })
                .getFirst();
    }
}
