package dev.isomer.models.onnx.ops;

import dev.isomer.formats.onnx.DataType;
import dev.isomer.formats.onnx.NodeProto;
import dev.isomer.formats.onnx.ValueInfo;
import dev.isomer.models.onnx.file.Ports;
import dev.isomer.models.onnx.ops.InputRule.Trait;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Collections;
import java.util.Comparator;
import java.util.HashMap;
import java.util.HashSet;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Set;
import java.util.TreeMap;
import java.util.stream.IntStream;
import java.util.stream.LongStream;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * Cuts a model's graphs into parts that run one after another. Most graphs are one part, and so one program.
 *
 * <p>A program's shapes must be known before it runs. So where a node takes a size that other nodes compute from elements, those go into an
 * earlier part, and the size comes to the later one as a symbol. Sequences, loops and the conditionals that elements decide are steps of
 * the caller's, between programs. A node goes as late as it can.
 */
final class Partition {
    /** What decides a value, from the least to the most that may change between runs. */
    private enum Source {
        SHAPES,
        /** A few integers among the model's inputs, such as a sample rate, or arithmetic on them. */
        COUNTS,
        ELEMENTS
    }

    /**
     * One program, or a step of the caller's. A loop may be either.
     *
     * @param dropped the values that no later part reads
     */
    record Part(@Nullable TracedPart traced, @Nullable OnnxNode hosted, List<String> dropped) {}

    private final Set<String> constants;
    private final EarlyValues early;
    private final Map<String, Source> sources = new HashMap<>();

    /** The values that may be sequences or optionals. */
    private final Set<String> containers = new HashSet<>();

    private final Set<OnnxNode> hosted = new HashSet<>();
    private final Map<Subgraph, List<Part>> parts = new HashMap<>();

    /** The main graph with its inputs and outputs, if it is one program. */
    final @Nullable TracedPart whole;

    Partition(Subgraph main, Ports ports, Set<String> constants) {
        this.constants = constants;
        for (ValueInfo input : ports.inputs()) {
            sources.put(input.name(), isCounts(input) ? Source.COUNTS : Source.ELEMENTS);
            if (input.isContainer()) {
                containers.add(input.name());
            }
        }
        early = new EarlyValues(main);
        cut(main);
        boolean plain =
                Stream.concat(ports.inputs().stream(), ports.outputs().stream()).noneMatch(ValueInfo::isContainer);
        // Without its cuts, a graph is planned for each value of the inputs that decide a size.
        boolean uncut = of(main).stream()
                .limit(Math.max(0, of(main).size() - 1))
                .anyMatch(part -> part.traced != null && early.forbidsCutAfter(part.traced.steps));
        whole = plain && (uncut || isFlat(main))
                ? new TracedPart(
                        main.steps, main.inputs, main.outputs, uncut ? early.shaping : shaping(main.steps), early)
                : null;
    }

    List<Part> of(Subgraph graph) {
        return Objects.requireNonNull(parts.get(graph));
    }

    private static boolean isCounts(ValueInfo input) {
        List<String> shape = input.shape();
        return OnnxValue.SIZE_TYPES.contains(input.type())
                && shape != null
                && shape.size() <= 1
                && shape.stream().allMatch(n -> n.matches("[0-9]{1,2}") && Integer.parseInt(n) <= OnnxValue.MOST_SIZES);
    }

    private Source source(String name) {
        return sources.getOrDefault(name, Source.SHAPES);
    }

    private boolean varies(String name) {
        return source(name) == Source.ELEMENTS;
    }

    private Source most(Stream<String> names) {
        return names.map(this::source).max(Comparator.naturalOrder()).orElse(Source.SHAPES);
    }

    private boolean isFlat(Subgraph graph) {
        return of(graph).size() <= 1 && of(graph).stream().allMatch(part -> part.hosted == null);
    }

    private static boolean is(OnnxNode step, String op) {
        return step.proto.op().equals(op);
    }

    /** Finds what decides each of a step's outputs, and who runs it. */
    private void classify(OnnxNode step) {
        Flow.check(step);
        Operator<?> operator = Operators.of(step.proto);
        List<Subgraph> graphs = Subgraph.of(step.proto);
        List<String> inputs = step.proto.inputs();
        boolean passesOn = is(step, "Identity") || is(step, "Loop");
        for (Subgraph graph : graphs) {
            for (int i = 0; i < graph.inputs.size(); i++) {
                sources.put(graph.inputs.get(i), Source.ELEMENTS);
                if (passesOn && i < inputs.size() && containers.contains(inputs.get(i))) {
                    containers.add(graph.inputs.get(i));
                }
            }
            cut(graph);
        }
        boolean contains = operator.givesContainers
                || (passesOn && inputs.stream().anyMatch(containers::contains))
                || graphs.stream().flatMap(graph -> graph.outputs.stream()).anyMatch(containers::contains);
        boolean chosenEarly =
                is(step, "If") && !varies(inputs.getFirst()) && graphs.stream().allMatch(this::isFlat);
        if (contains || (operator.host != null && !chosenEarly)) {
            hosted.add(step);
        }
        Source source = hosted.contains(step) || operator.alwaysRuns ? Source.ELEMENTS : sourceOf(step, operator);
        for (int i = 0; i < step.proto.outputs().size(); i++) {
            int position = i;
            Source results = chosenEarly ? most(graphs.stream().map(graph -> graph.outputs.get(position))) : source;
            if (step.proto.wants(i)) {
                sources.put(step.proto.output(i), Collections.max(List.of(source, results)));
                containers.addAll(contains ? List.of(step.proto.output(i)) : List.of());
            }
        }
    }

    private Source sourceOf(OnnxNode step, Operator<?> operator) {
        List<String> inputs = step.proto.inputs();
        return IntStream.range(0, inputs.size())
                .filter(i -> !operator.is(i, Trait.UNREAD))
                .mapToObj(i -> source(inputs.get(i)) == Source.COUNTS && !is(step, "If") && !operator.keepsSizes(i)
                        ? Source.ELEMENTS
                        : source(inputs.get(i)))
                .max(Comparator.naturalOrder())
                .orElse(Source.SHAPES);
    }

    /** Returns a step, and after it those that cut its padded outputs down to the count that it gives. */
    private static List<OnnxNode> withTrims(OnnxNode step) {
        Operator<?> operator = Operators.of(step.proto);
        if (operator.countedAxis == null) {
            return List.of(step);
        }
        List<OnnxNode> steps = new ArrayList<>();
        List<String> outputs = new ArrayList<>();
        String label = step.proto.name().isEmpty() ? "that gives " + step.proto.output(0) : step.proto.name();
        String count = String.join(", ", step.proto.outputs()) + " (count)";
        for (int i = 0; i < operator.outputs; i++) {
            int position = i;
            Integer axis = step.proto.blaming(() -> operator.countedAxis(step, position));
            String name = step.proto.output(i);
            outputs.add(axis == null || name.isEmpty() ? name : name + " (padded)");
            if (axis != null && !name.isEmpty()) {
                List<String> inputs = List.of(outputs.getLast(), "", count, "");
                NodeProto slice = new NodeProto("Slice", "", inputs, List.of(name), Map.of());
                List<@Nullable OnnxValue> bounds = Arrays.asList(null, number(0), null, number(axis));
                steps.add(new OnnxNode(slice, Operators.NEWEST_OPSET, Map.of(), bounds, step.ops, Map.of()));
            }
        }
        outputs.add(count);
        NodeProto padded = new NodeProto(step.proto.op(), label, step.proto.inputs(), outputs, step.proto.attributes());
        steps.addFirst(new OnnxNode(padded, step.opset, step.parts, step.values, step.ops, Map.of()));
        return steps;
    }

    private static OnnxValue number(long value) {
        return OnnxValue.of(DataType.INT64, LongStream.of(value), 1);
    }

    /** Returns the values that must be known, or be symbols, while these steps are traced. */
    private Set<String> shaping(List<OnnxNode> steps) {
        Set<String> shaping = new HashSet<>();
        markShaping(steps, shaping);
        return shaping;
    }

    private void markShaping(List<OnnxNode> steps, Set<String> shaping) {
        for (OnnxNode step : steps.reversed()) {
            Operator<?> operator = Operators.of(step.proto);
            List<String> inputs = step.proto.inputs();
            boolean shapes = false;
            for (int i = 0; i < step.proto.outputs().size(); i++) {
                if (shaping.contains(step.proto.output(i)) && !varies(step.proto.output(i))) {
                    shapes = true;
                    for (Subgraph branch : Subgraph.of(step.proto)) {
                        shaping.add(branch.outputs.get(i));
                    }
                }
            }
            Subgraph.of(step.proto).forEach(graph -> markShaping(graph.steps, shaping));
            for (int i = 0; i < inputs.size(); i++) {
                boolean decides = operator.is(i, Trait.DECIDES_SHAPE) || (is(step, "If") && !varies(inputs.get(i)));
                if (!step.has(i) && (decides || (shapes && !operator.is(i, Trait.UNREAD)))) {
                    shaping.add(inputs.get(i));
                }
            }
            shaping.remove("");
        }
    }

    private void cut(Subgraph graph) {
        List<OnnxNode> steps =
                graph.steps.stream().flatMap(step -> withTrims(step).stream()).toList();
        steps.forEach(this::classify);
        // Counted back from the end: programs have even depths, and the caller's steps odd ones.
        Map<String, Integer> due = new HashMap<>();
        TreeMap<Integer, List<OnnxNode>> levels = new TreeMap<>();
        for (OnnxNode step : steps.reversed()) {
            int least = step.proto.outputs().stream()
                    .mapToInt(name -> due.getOrDefault(name, 0))
                    .max()
                    .orElse(0);
            int depth = least + (least + (hosted.contains(step) ? 1 : 0)) % 2;
            levels.computeIfAbsent(depth, _ -> new ArrayList<>()).add(step);
            Set<String> needed = hosted.contains(step) ? Set.of() : shaping(List.of(step));
            for (String name : Subgraph.reads(step)) {
                due.merge(name, needed.contains(name) && varies(name) ? depth + 1 : depth, Math::max);
            }
        }
        List<List<OnnxNode>> groups = new ArrayList<>();
        levels.forEach((depth, level) -> groups.addAll(
                depth % 2 == 0
                        ? List.of(level.reversed())
                        : level.stream().map(List::of).toList()));
        List<Part> found = new ArrayList<>();
        Set<String> later = new HashSet<>(graph.outputs);
        for (List<OnnxNode> group : groups) {
            found.add(part(group, graph, later));
        }
        found.removeIf(part -> part.hosted == null
                && Objects.requireNonNull(part.traced).outputs.isEmpty());
        parts.put(graph, found.reversed());
    }

    /** @param later what the parts after it read, to which it adds what it reads */
    private Part part(List<OnnxNode> steps, Subgraph graph, Set<String> later) {
        Set<String> inputs = new LinkedHashSet<>();
        steps.forEach(step -> inputs.addAll(Subgraph.reads(step)));
        List<String> defined = steps.stream()
                .flatMap(step -> step.proto.outputs().stream())
                .filter(name -> !name.isEmpty())
                .toList();
        defined.forEach(inputs::remove);
        inputs.removeIf(constants::contains);
        List<String> outputs = Flow.repeats(steps.getFirst())
                ? Flow.carried(steps.getFirst())
                : defined.stream().filter(later::contains).toList();
        List<String> dropped = inputs.stream()
                .filter(name -> later.add(name) && !graph.captures.contains(name))
                .toList();
        OnnxNode own = hosted.contains(steps.getFirst()) ? steps.getFirst() : null;
        Set<String> shaping = own == null || Flow.repeats(own) ? shaping(steps) : Set.of();
        boolean traced = own == null
                || (Flow.repeats(own)
                        && hasRegions(own)
                        && shaping.stream().allMatch(name -> !varies(name) || inputs.contains(name)));
        TracedPart program = traced ? new TracedPart(steps, List.copyOf(inputs), outputs, shaping, early) : null;
        return new Part(program, own, dropped);
    }

    /** Returns whether a step can lie in a loop of the IR, if its shapes turn out to allow that. */
    private boolean isRegion(OnnxNode step) {
        Operator<?> operator = Operators.of(step.proto);
        boolean flow = is(step, "If") || (is(step, "Loop") && Flow.scanOutputs(step.proto) == 0);
        return (operator.host == null || flow) && operator.countedAxis == null && hasRegions(step);
    }

    /** Returns the same for all that its subgraphs hold. Only the outermost loop can gather scan outputs. */
    private boolean hasRegions(OnnxNode step) {
        return step.proto.outputs().stream().noneMatch(containers::contains)
                && Subgraph.of(step.proto).stream()
                        .flatMap(graph -> graph.steps.stream())
                        .allMatch(this::isRegion);
    }
}
