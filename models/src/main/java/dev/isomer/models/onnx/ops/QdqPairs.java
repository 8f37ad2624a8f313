package dev.isomer.models.onnx.ops;

import dev.isomer.formats.onnx.DataType;
import dev.isomer.formats.onnx.ModelProto;
import dev.isomer.formats.onnx.NodeOrder;
import dev.isomer.formats.onnx.NodeProto;
import dev.isomer.formats.onnx.TensorProto;
import dev.isomer.models.onnx.file.TensorFile;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Set;
import java.util.stream.IntStream;
import org.jspecify.annotations.Nullable;

/**
 * Puts integer ops in the place of a {@code Conv}, {@code MatMul}, {@code Gemm} or {@code MaxPool} that stands between {@code
 * DequantizeLinear} and {@code QuantizeLinear}. What does not fit exactly stays in floats.
 */
public final class QdqPairs {
    private static final String QUANTIZE = "QuantizeLinear";
    private static final Set<DataType> BYTES = Set.of(DataType.INT8, DataType.UINT8);

    /** Within this factor of 1, the products and quotients of three scales are ordinary floats. */
    private static final double EXTREME = 0x1p40;

    /** How far a bias's scale may be from that of the sums, for the rounding of its writer. */
    private static final double SLACK = 0x1p-21;

    private static final int MOST_SCALES = 1 << 20;

    /** A longer sum could overflow. */
    private static final int MOST_TERMS = Integer.MAX_VALUE / (0xff * 0xff);

    private final Map<String, NodeProto> producers = new HashMap<>();
    private final Map<String, TensorProto> constants = new HashMap<>();
    private final Map<String, NodeProto> readers;

    private QdqPairs(ModelProto file, List<NodeProto> nodes) {
        readers = NodeOrder.soleReaders(file, nodes);
        file.initializers().forEach(tensor -> constants.put(tensor.name(), tensor));
        for (NodeProto node : nodes) {
            node.outputs().forEach(name -> producers.put(name, node));
            if (node.op().equals("Constant") && node.attributes().get("value") instanceof TensorProto tensor) {
                constants.put(node.output(0), tensor);
            }
        }
        producers.remove("");
        constants.remove("");
    }

    public static ModelProto fuse(ModelProto file) {
        if (file.nodes().stream().noneMatch(node -> node.op().equals(QUANTIZE))) {
            return file;
        }
        List<NodeProto> nodes = NodeOrder.needed(file);
        QdqPairs pairs = new QdqPairs(file, nodes);
        List<NodeProto> fused = new ArrayList<>();
        Map<String, NodeProto> replaced = new HashMap<>();
        for (NodeProto node : nodes) {
            pairs.inIntegers(node).forEach(integer -> replaced.put(integer.output(0), integer));
            fused.add(Objects.requireNonNullElse(replaced.remove(node.output(0)), node));
        }
        return file.with(fused, file.initializers()).importing("com.microsoft");
    }

    /** A {@code QuantizeLinear} or a {@code DequantizeLinear} whose scales and zero points are constants. */
    private record Linear(NodeProto node, List<Double> scales, List<Double> zeros, DataType type) {
        /** Returns the name of one of its inputs, which is empty if it has none. */
        String input(int position) {
            return position < node.inputs().size() ? node.inputs().get(position) : "";
        }

        double scale(int index) {
            return scales.get(scales.size() == 1 ? 0 : index);
        }

        boolean suitsActivations() {
            return BYTES.contains(type) && zeros.size() == 1 && scales.size() == 1 && scale(0) > 1 / EXTREME;
        }

        /** Returns whether it has one scale, or one for each index along this axis. */
        boolean runsAlong(int axis, List<Long> shape) {
            return scales.size() == 1
                    || (scales.size() == shape.get(axis)
                            && node.attributes().getOrDefault("axis", 1L) instanceof Long own
                            && (own == axis || own == axis - shape.size()));
        }
    }

    private static List<Double> numbers(TensorProto stored) {
        var tensor = TensorFile.of(stored).tensor();
        return stored.type().isFloat()
                ? Arrays.stream(tensor.toDoubleArray()).boxed().toList()
                : Arrays.stream(tensor.toLongArray()).asDoubleStream().boxed().toList();
    }

    private @Nullable Linear linear(@Nullable NodeProto node, String op) {
        if (node == null
                || !node.op().equals(op)
                || node.inputs().size() < 2
                || node.inputs().size() > 3
                || !node.attributes().getOrDefault("block_size", 0L).equals(0L)) {
            return null;
        }
        TensorProto scales = constants.get(node.inputs().get(1));
        boolean centred = node.inputs().size() == 2 || node.inputs().get(2).isEmpty();
        TensorProto typed = constants.get(node.inputs().get(centred ? 0 : 2));
        if (scales == null
                || typed == null
                || scales.type() != DataType.FLOAT32
                || scales.shape().size() > 1
                || scales.size() == 0
                || scales.size() > MOST_SCALES
                || (!centred && (typed.size() != scales.size() || typed.shape().size() > 1))
                || (!op.equals(QUANTIZE) && node.attributes().containsKey("output_dtype"))) {
            return null;
        }
        Linear linear = new Linear(node, numbers(scales), centred ? List.of() : numbers(typed), typed.type());
        return linear.scales().stream().allMatch(scale -> scale > 0 && scale < EXTREME) ? linear : null;
    }

    private @Nullable Linear dequantizing(NodeProto reader, int input) {
        return input < reader.inputs().size()
                ? linear(producers.get(reader.inputs().get(input)), "DequantizeLinear")
                : null;
    }

    /** Returns the nodes that replace this one and what follows it, or none. Each has the output of a node that it replaces. */
    private List<NodeProto> inIntegers(NodeProto node) {
        if (!Set.of("Conv", "MatMul", "Gemm", "MaxPool").contains(node.op()) || node.wants(1)) {
            return List.of();
        }
        NodeProto next = readers.get(node.output(0));
        boolean rectified = next != null && next.op().equals("Relu");
        Linear y = linear(next != null && rectified ? readers.get(next.output(0)) : next, QUANTIZE);
        Linear x = dequantizing(node, 0);
        if (x == null || y == null || !x.suitsActivations() || !y.suitsActivations()) {
            return List.of();
        }
        List<String> outputs = rectified ? node.outputs() : y.node().outputs();
        NodeProto integer = node.op().equals("MaxPool") ? pool(node, x, y, outputs) : product(node, x, y, outputs);
        if (integer == null || !rectified) {
            return integer == null ? List.of() : List.of(integer);
        }
        List<String> operands = List.of(node.output(0), y.input(2));
        return List.of(
                integer,
                new NodeProto("Max", y.node().name(), operands, y.node().outputs(), Map.of()));
    }

    private static @Nullable NodeProto pool(NodeProto node, Linear x, Linear y, List<String> outputs) {
        boolean same = x.type() == y.type()
                && x.scales().equals(y.scales())
                && x.zeros().equals(y.zeros());
        return same && node.inputs().size() == 1 ? node.between(List.of(x.input(0)), outputs) : null;
    }

    /** Returns the shape of constant weights, which may be stored as floats, or else no dimensions. */
    private List<Long> shape(Linear w) {
        Linear rounding = linear(producers.get(w.input(0)), QUANTIZE);
        TensorProto stored = constants.get((rounding == null ? w : rounding).input(0));
        return stored == null || stored.size() == 0 ? List.of() : stored.shape();
    }

    private @Nullable NodeProto product(NodeProto node, Linear x, Linear y, List<String> outputs) {
        Linear w = dequantizing(node, 1);
        List<Long> shape = w == null ? List.of() : shape(w);
        boolean convolves = node.op().equals("Conv");
        Map<String, Object> attributes = new HashMap<>(node.attributes());
        int axis = convolves || !attributes.getOrDefault("transB", 0L).equals(0L) ? 0 : 1;
        if (w == null
                || !BYTES.contains(w.type())
                || (convolves ? shape.size() < 3 : shape.size() != 2)
                || node.inputs().size() > (node.op().equals("MatMul") ? 2 : 3)
                || !w.runsAlong(axis, shape)
                || !attributes.getOrDefault("alpha", 1f).equals(1f)
                || !attributes.getOrDefault("beta", 1f).equals(1f)) {
            return null;
        }
        double terms =
                shape.stream().mapToDouble(n -> (double) n).reduce(1, (a, b) -> a * b) / (double) shape.get(axis);
        boolean biased = node.inputs().size() == 3 && !node.inputs().get(2).isEmpty();
        Linear bias = dequantizing(node, 2);
        if (terms > MOST_TERMS || (biased && (bias == null || !addsToSums(bias, x, w, shape.get(axis))))) {
            return null;
        }
        List<String> inputs = new ArrayList<>();
        List.of(x, w)
                .forEach(side -> IntStream.range(0, 3).mapToObj(side::input).forEach(inputs::add));
        inputs.addAll(List.of(y.input(1), y.input(2)));
        if (!node.op().equals("MatMul")) {
            inputs.add(convolves ? 8 : 6, bias == null ? "" : bias.input(0));
        }
        attributes.remove("beta");
        String op = node.op().equals("Gemm") ? "com.microsoft.QGemm" : "QLinear" + node.op();
        return new NodeProto(op, node.name(), inputs, outputs, attributes);
    }

    /** Returns whether a bias is integers with the scale of the sums. */
    private boolean addsToSums(Linear bias, Linear x, Linear w, long outputs) {
        TensorProto stored = constants.get(bias.input(0));
        return stored != null
                && stored.type() == DataType.INT32
                && stored.shape().equals(List.of(outputs))
                && bias.runsAlong(0, stored.shape())
                && bias.zeros().stream().allMatch(zero -> zero == 0)
                && IntStream.range(0, (int) outputs)
                        .allMatch(i -> Math.abs(bias.scale(i) / (x.scale(0) * w.scale(i)) - 1) <= SLACK);
    }
}
