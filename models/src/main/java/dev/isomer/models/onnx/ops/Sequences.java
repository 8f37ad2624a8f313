package dev.isomer.models.onnx.ops;

import dev.isomer.formats.onnx.DataType;
import dev.isomer.formats.onnx.NodeAttributes;
import dev.isomer.models.onnx.ops.OnnxNode.Section;
import dev.isomer.models.onnx.ops.OnnxValue.Basis;
import dev.isomer.tensor.Dim;
import dev.isomer.tensor.Tensor;
import java.util.ArrayList;
import java.util.List;
import java.util.function.Function;
import java.util.stream.IntStream;
import java.util.stream.LongStream;

/** The ops on sequences, optionals and maps. */
final class Sequences {
    static final String ZIP_MAP = "ai.onnx.ml.ZipMap";
    private static final String NUMBERS = "classlabels_int64s";
    private static final String TEXTS = "classlabels_strings";

    private Sequences() {}

    static void define(Section<OnnxNode> table) {
        add(table, "SequenceEmpty", 11, _ -> new TensorSequence())
                .reads("dtype")
                .givesContainers();
        add(table, "SequenceConstruct", 11, Sequences::construct).givesContainers();
        add(table, "SequenceInsert", 11, Sequences::insert).givesContainers();
        add(table, "SequenceErase", 11, Sequences::erase).givesContainers();
        add(table, "SplitToSequence", 11, Sequences::split)
                .reads("axis", "keepdims")
                .givesContainers();
        add(table, "SequenceAt", 11, node -> node.sequence(0).get(position(node, 1, false)));
        add(table, "SequenceLength", 11, Sequences::length);
        add(table, "ConcatFromSequence", 11, Sequences::concat).reads("axis", "new_axis");
        add(table, "Optional", 15, node -> node.has(0) ? node.value(0) : RunValue.Absent.NOTHING)
                .reads("type")
                .givesContainers();
        add(table, "OptionalHasElement", 15, node -> OnnxValue.of(isPresent(node)));
        add(table, "OptionalGetElement", 15, Sequences::element).givesContainers();
        table.add(ZIP_MAP, 1, Sequences::zip).reads(NUMBERS, TEXTS).alwaysRuns();
    }

    private static Operator<?> add(Section<OnnxNode> table, String name, int since, Function<HostNode, RunValue> op) {
        return table.hosted(name, since, node -> List.of(op.apply(node)));
    }

    private static RunValue construct(HostNode node) {
        return TensorSequence.of(IntStream.range(0, node.count()).mapToObj(node::tensor), node.context);
    }

    private static RunValue length(HostNode node) {
        return OnnxValue.of(DataType.INT64, LongStream.of(node.sequence(0).size()));
    }

    private static RunValue concat(HostNode node) {
        return node.sequence(0).joined(node.integer("axis"), node.flag("new_axis", false), node.context);
    }

    /** Returns the position that an input names, or else the last. One {@code between} tensors may also be the end. */
    private static int position(HostNode node, int input, boolean between) {
        int size = node.sequence(0).size();
        int last = between ? size : size - 1;
        long position = node.has(input) ? node.number(input) : last;
        OnnxNode.require(
                position >= -size && position <= last, "a sequence of " + size + " has no position " + position);
        return (int) (position < 0 ? position + size : position);
    }

    private static RunValue insert(HostNode node) {
        TensorSequence sequence = node.sequence(0);
        int position = position(node, 2, true);
        if (position == sequence.size()) {
            return sequence.plus(node.tensor(1), node.context);
        }
        List<OnnxValue> tensors = new ArrayList<>(sequence.stream().toList());
        tensors.add(position, node.tensor(1));
        return TensorSequence.of(tensors.stream(), node.context);
    }

    private static RunValue erase(HostNode node) {
        List<OnnxValue> tensors = new ArrayList<>(node.sequence(0).stream().toList());
        tensors.remove(position(node, 1, false));
        return TensorSequence.of(tensors.stream(), node.context);
    }

    /** Returns a view of a range of an axis. */
    static OnnxValue piece(OnnxValue x, int axis, long from, long to, boolean keepsAxis) {
        Tensor slice = x.tensor().slice(axis, from, to);
        return new OnnxValue(x.type(), keepsAxis ? slice : slice.squeeze(axis), Basis.KNOWN);
    }

    private static RunValue split(HostNode node) {
        OnnxValue x = node.tensor(0);
        int axis = NodeAttributes.dimension(node.integer("axis", 0), x.tensor().rank());
        long extent = x.tensor().shape(axis);
        long[] sizes = node.has(1) ? node.numbers(1) : new long[] {1};
        boolean even = !node.has(1) || node.tensor(1).tensor().rank() == 0;
        boolean fits = even
                ? sizes[0] > 0
                : LongStream.of(sizes).allMatch(size -> size >= 0 && size <= extent)
                        && LongStream.of(sizes).sum() == extent;
        OnnxNode.require(fits, "its parts do not make up axis " + axis + " of " + x.tensor());
        boolean keepsAxis = node.has(1) || node.flag("keepdims", true);
        TensorSequence pieces = new TensorSequence();
        for (long start = 0; even ? start < extent : pieces.size() < sizes.length; ) {
            long end = start + Math.min(sizes[even ? 0 : pieces.size()], extent - start);
            pieces = pieces.plus(piece(x, axis, start, end, keepsAxis), node.context);
            start = end;
        }
        return pieces;
    }

    private static boolean isPresent(HostNode node) {
        return node.has(0) && !(node.value(0) instanceof RunValue.Absent);
    }

    private static RunValue element(HostNode node) {
        OnnxNode.require(isPresent(node), "its optional holds nothing");
        return node.value(0);
    }

    /** Returns the keys of a {@code ZipMap}: strings, or longs. */
    static List<?> keys(OnnxNode node) {
        return node.has(TEXTS)
                ? node.texts(TEXTS)
                : OnnxValue.of(node.tensor(NUMBERS)).numbers().boxed().toList();
    }

    /** Maps are held as the rows of a matrix. */
    private static Tensor zip(OnnxNode node) {
        Tensor x = node.input(0).rank() == 1 ? node.input(0).unsqueeze(0) : node.input(0);
        int keys = keys(node).size();
        OnnxNode.require(x.rank() == 2 && x.dim(1).isEqualTo(Dim.of(keys)), "its " + keys + " keys do not fit " + x);
        return x;
    }
}
