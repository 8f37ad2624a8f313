package dev.isomer.models.onnx.ops;

import dev.isomer.formats.onnx.DataType;
import dev.isomer.formats.onnx.NodeAttributes;
import dev.isomer.formats.onnx.NodeProto;
import dev.isomer.models.onnx.ops.OnnxNode.Section;
import dev.isomer.runtime.IsomerException;
import dev.isomer.runtime.Reason;
import dev.isomer.tensor.Tensor;
import java.util.ArrayList;
import java.util.List;
import java.util.Set;
import java.util.TreeSet;
import java.util.stream.IntStream;
import java.util.stream.LongStream;
import java.util.stream.Stream;

/** The ops that run subgraphs, as the caller runs them. {@link Tracing} puts those that it can into programs. */
final class Flow {
    static final String BODY = "body";
    static final String SCANNED = "num_scan_inputs";
    static final String AXES = "scan_input_axes";
    static final String DIRECTIONS = "scan_input_directions";

    private Flow() {}

    static void define(Section<OnnxNode> table) {
        table.hosted("If", 1, node -> node.run.call(node.graph(branch(isTrue(node.tensor(0)))), List.of()))
                .reads(branch(true), branch(false))
                .outputs(Integer.MAX_VALUE);
        table.hosted("Loop", 1, Flow::loop).reads(BODY).outputs(Integer.MAX_VALUE);
        table.hosted("Scan", 9, Flow::scan)
                .reads(BODY, SCANNED, AXES, DIRECTIONS)
                .reads("scan_output_axes", "scan_output_directions")
                .outputs(Integer.MAX_VALUE);
        table.hosted("SequenceMap", 17, Flow::map)
                .reads(BODY)
                .outputs(Integer.MAX_VALUE)
                .givesContainers();
    }

    static String branch(boolean condition) {
        return condition ? "then_branch" : "else_branch";
    }

    static boolean isTrue(OnnxValue condition) {
        if (condition.type() != DataType.BOOL || condition.tensor().size() != 1) {
            throw new IsomerException(
                    Reason.INVALID_INPUT,
                    "its condition must be one bool, but is " + condition.type()
                            + condition.tensor().dims());
        }
        return !condition.sizes().getFirst().isEqualTo(OnnxNode.ZERO);
    }

    /** Returns how many outputs of a {@code Loop} are gathered from all its trips. */
    static int scanOutputs(NodeProto loop) {
        Subgraph body = Subgraph.of(loop, BODY);
        return body.outputs.size() + 1 - body.inputs.size();
    }

    static boolean repeats(OnnxNode step) {
        return step.proto.op().equals("Loop") || step.proto.op().equals("Scan");
    }

    /** Returns names for what a {@code Loop} or a {@code Scan} carries in a program: a condition, and then its own values. */
    static List<String> carried(OnnxNode step) {
        List<String> inputs = Subgraph.of(step.proto, BODY).inputs;
        if (step.proto.op().equals("Loop")) {
            return inputs.subList(1, inputs.size());
        }
        Stream<String> states = inputs.stream().limit(inputs.size() - step.integer(SCANNED));
        return Stream.concat(Stream.of(inputs.getLast()), states).toList();
    }

    /** Refuses a node whose subgraphs do not fit its inputs and outputs. */
    static void check(OnnxNode step) {
        NodeProto node = step.proto;
        int inputs = node.inputs().size();
        int outputs = node.outputs().size();
        var _ = node.blaming(() -> {
            boolean fits = switch (node.op()) {
                case "If" ->
                    inputs == 1
                            && Stream.of(true, false)
                                    .map(taken -> Subgraph.of(node, branch(taken)))
                                    .allMatch(graph -> graph.inputs.isEmpty() && graph.outputs.size() == outputs);
                case "Loop" -> fits(node, Math.max(2, inputs), outputs + 1) && scanOutputs(node) >= 0;
                case "Scan" -> {
                    int scanned = new NodeAttributes(node).integer(SCANNED);
                    yield fits(node, inputs, outputs)
                            && scanned > 0
                            && scanned <= inputs
                            && inputs - scanned <= outputs;
                }
                case "SequenceMap" -> fits(node, inputs, outputs);
                default -> Subgraph.of(node).isEmpty();
            };
            for (int i = node.op().equals("Loop") ? 2 : 0;
                    i < inputs && !Subgraph.of(node).isEmpty();
                    i++) {
                OnnxNode.require(step.has(i) || !node.inputs().get(i).isEmpty(), "its input " + i + " is missing");
            }
            OnnxNode.require(fits, "its subgraphs do not fit its inputs and outputs");
            return node;
        });
    }

    private static boolean fits(NodeProto node, int inputs, int leastOutputs) {
        Subgraph body = Subgraph.of(node, BODY);
        return body.inputs.size() == inputs && body.outputs.size() >= leastOutputs;
    }

    /** As in ONNX Runtime, the body's condition counts even if the node is given none. */
    private static List<RunValue> loop(HostNode node) {
        long most = node.has(0) ? node.number(0) : Long.MAX_VALUE;
        List<RunValue> initial = new ArrayList<>(node.values(2, node.count()));
        initial.addFirst(node.has(1) ? node.tensor(1) : OnnxValue.of(true));
        Trips trips = new Trips(node, initial);
        boolean made = trips.makeAll();
        for (long trip = 0;
                !made && trip < most && isTrue(trips.carried.getFirst().asTensor("its condition"));
                trip++) {
            trips.carried.set(0, OnnxValue.of(true));
            trips.make(List.of(OnnxValue.of(DataType.INT64, LongStream.of(trip))), List.of());
        }
        List<RunValue> outputs = new ArrayList<>(trips.carried.subList(1, initial.size()));
        IntStream.range(0, trips.gathered.size()).forEach(i -> outputs.add(trips.stacked(i, 0, false)));
        return outputs;
    }

    /** Returns an attribute that has a number for each scan input or output. */
    static int[] each(NodeAttributes node, String attribute, int count) {
        int[] numbers = node.integers(attribute, new int[count]);
        OnnxNode.require(numbers.length == count, "its " + attribute + " must have " + count + " numbers");
        return numbers;
    }

    private static List<RunValue> scan(HostNode node) {
        int scanned = node.integer(SCANNED);
        int states = node.count() - scanned;
        int[] axes = each(node, AXES, scanned);
        int[] backwards = each(node, DIRECTIONS, scanned);
        Set<Long> lengths = new TreeSet<>();
        for (int i = 0; i < scanned; i++) {
            Tensor x = node.tensor(states + i).tensor();
            axes[i] = NodeAttributes.dimension(axes[i], x.rank());
            lengths.add(x.shape(axes[i]));
        }
        OnnxNode.require(lengths.size() == 1, "its scan inputs have the lengths " + lengths);
        long length = lengths.iterator().next();
        Trips trips = new Trips(node, node.values(0, states));
        boolean made = trips.makeAll();
        for (long trip = 0; !made && trip < length; trip++) {
            List<RunValue> slices = new ArrayList<>();
            for (int i = 0; i < scanned; i++) {
                long at = backwards[i] == 0 ? trip : length - 1 - trip;
                slices.add(Sequences.piece(node.tensor(states + i), axes[i], at, at + 1, false));
            }
            trips.make(List.of(), slices);
        }
        int[] along = each(node, "scan_output_axes", trips.gathered.size());
        int[] reversed = each(node, "scan_output_directions", along.length);
        List<RunValue> outputs = new ArrayList<>(trips.carried);
        IntStream.range(0, along.length).forEach(i -> outputs.add(trips.stacked(i, along[i], reversed[i] != 0)));
        return outputs;
    }

    private static List<RunValue> map(HostNode node) {
        int length = node.sequence(0).size();
        Trips trips = new Trips(node, List.of());
        for (int at = 0; at < length; at++) {
            List<RunValue> arguments = new ArrayList<>();
            for (RunValue value : node.values(0, node.count())) {
                if (value instanceof TensorSequence sequence) {
                    OnnxNode.require(sequence.size() == length, "its sequences differ in length");
                    arguments.add(sequence.get(at));
                } else {
                    arguments.add(value);
                }
            }
            trips.make(arguments, List.of());
        }
        return List.copyOf(trips.gathered);
    }
}
