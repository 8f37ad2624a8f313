package dev.isomer.tensor.saved;

import dev.isomer.compiler.Algorithm;
import dev.isomer.compiler.stored.AlgorithmWriter;
import dev.isomer.compiler.stored.StoredOutput;
import dev.isomer.compiler.stored.StoredSteps;
import dev.isomer.tensor.Hints;
import dev.isomer.tensor.exec.GraphDefinition;
import dev.isomer.tensor.exec.ProgramImage;
import dev.isomer.tensor.exec.Trace;
import dev.isomer.tensor.ir.GraphNode;
import dev.isomer.tensor.ir.GraphValue;
import dev.isomer.tensor.ir.IrGraph;
import dev.isomer.tensor.ir.RegionOp;
import dev.isomer.tensor.memory.View;
import dev.isomer.tensor.ops.PackedExperts;
import dev.isomer.tensor.ops.PackedFilters;
import dev.isomer.tensor.ops.PackedWeights;
import dev.isomer.tensor.ops.StoredAttributes;
import dev.isomer.tensor.ops.StoredOptions;
import dev.isomer.tensor.sizes.Size;
import dev.isomer.tensor.sizes.StoredSizes;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import org.jspecify.annotations.Nullable;

/**
 * Writes a program: its schedules, its inputs, its hints and its traces. A node is its name, the numbers of its inputs, and its op. No
 * type of a result is stored, as the shape rules give those again. Tensors and weights are only numbered.
 */
final class ProgramWriter {
    private final StoredOutput out;
    private final StoredSizes sizes = new StoredSizes();
    private final Map<Algorithm, Integer> algorithms = new HashMap<>();
    private final Map<Object, Integer> numbers = new HashMap<>();
    private final List<Object> constants = new ArrayList<>();

    private ProgramWriter(StoredOutput out) {
        this.out = out;
    }

    /** Returns the tensors, weights and experts that the program refers to, by their numbers. */
    static List<Object> write(ProgramImage program, StoredOutput out) {
        ProgramWriter writer = new ProgramWriter(out);
        writer.program(program);
        return writer.constants;
    }

    private void program(ProgramImage program) {
        GraphDefinition graph = program.graph();
        program.schedules().write(out);
        out.text(graph.name()).flag(graph.rewritesPatterns()).number(program.budget());
        out.number(graph.inputs().size());
        for (GraphDefinition.Declared input : graph.inputs()) {
            out.text(input.name()).choice(input.role()).choice(input.type().element());
            sizes(input.type().dims());
        }
        out.number(program.hints().list().size());
        for (Hints.Hint hint : program.hints().list()) {
            out.text(hint.path()).number(hint.parallelism().orElse(0)).texts(hint.dimensions());
        }
        out.number(graph.saved().size());
        for (Trace trace : graph.saved()) {
            graph.bounds().keySet().forEach(symbol -> out.number(trace.sizes().getOrDefault(symbol, 0L)));
            trace.parameters().values().forEach(this::constant);
            sizes(trace.guards().sizes());
            trace.guards().asksForZero().forEach(out::flag);
            graph(trace.graph());
        }
    }

    private void sizes(List<Size> list) {
        out.number(list.size());
        list.forEach(size -> sizes.write(size, out));
    }

    private void graph(IrGraph graph) {
        Map<GraphValue, Integer> values = new HashMap<>();
        RegionOp.parameters(graph).forEach(value -> values.put(value, values.size()));
        out.number(graph.nodes().size());
        for (GraphNode node : graph.nodes()) {
            out.text(node.name())
                    .numbers(node.inputs().stream().map(values::get).toList());
            if (node.op() instanceof RegionOp region) {
                region(region);
            } else {
                attributes(StoredOptions.parts(node.op(), node), node);
            }
            node.results().forEach(value -> values.put(value, values.size()));
        }
        out.number(graph.outputs().size());
        graph.outputs().forEach((name, value) -> out.text(name).number(Objects.requireNonNull(values.get(value))));
    }

    private void region(RegionOp region) {
        switch (region) {
            case RegionOp.Conditional _ -> out.text("Conditional");
            case RegionOp.ForLoop loop -> {
                out.text("ForLoop").number(loop.carried()).flag(loop.bodies().size() > 1);
                sizes(loop.trips() == null ? List.of() : List.of(loop.trips()));
            }
        }
        for (IrGraph body : region.bodies()) {
            out.text(body.name())
                    .texts(List.copyOf(body.inputs().keySet()))
                    .texts(List.copyOf(body.states().keySet()));
            graph(body);
        }
    }

    private void attributes(StoredAttributes parts, GraphNode node) {
        out.text(parts.name());
        values(parts.values(), node);
    }

    private void values(List<?> values, GraphNode node) {
        out.number(values.size());
        for (Object value : values) {
            value(value, node);
        }
    }

    private void value(@Nullable Object value, GraphNode node) {
        switch (value) {
            case null -> out.text("none");
            case Boolean flag -> out.text("flag").flag(flag);
            case Float single -> out.text("f32").number(Float.floatToRawIntBits(single));
            case Double wide -> out.text("f64").number(Double.doubleToRawLongBits(wide));
            case Number whole -> out.text("integer").number(whole.longValue());
            case String text -> out.text("text").text(text);
            case Enum<?> constant
            when !StoredOptions.hasParts(constant) -> out.text("text").choice(constant);
            case byte[] bytes -> out.text("bytes").bytes(bytes);
            case Size size -> sizes.write(size, out.text("size"));
            case List<?> list -> {
                out.text("list");
                values(list, node);
            }
            case StoredSteps steps -> steps.write(out.text("steps"));
            case Algorithm algorithm -> algorithm(algorithm);
            case View view when !view.isConstant() -> symbolic(view);
            case View _, PackedWeights _, PackedFilters _, PackedExperts _ -> {
                out.text("constant");
                constant(value);
            }
            default -> {
                out.text("option");
                attributes(StoredOptions.parts(value, node), node);
            }
        }
    }

    /** Nodes that share an algorithm share its code, so it is stored once. */
    private void algorithm(Algorithm algorithm) {
        Integer known = algorithms.putIfAbsent(algorithm, algorithms.size());
        if (known == null) {
            AlgorithmWriter.write(algorithm, out.text("algorithm"));
        } else {
            out.text("same algorithm").number(known);
        }
    }

    private void symbolic(View view) {
        SymbolicView parts = SymbolicView.of(view);
        out.text("view");
        constant(parts.elements());
        sizes.write(parts.offset(), out);
        sizes(parts.shape());
        sizes(parts.strides());
    }

    /** A definition may make its views and rows anew at each run, so they are known by where they lie. */
    private void constant(Object constant) {
        Object key = switch (constant) {
            case View view -> List.of(view.segment(), view.segment().scope(), view.signature(), List.of(view.steps()));
            case PackedWeights rows -> List.of(rows.memory(), rows.first(), rows.toString());
            default -> constant;
        };
        if (numbers.putIfAbsent(key, constants.size()) == null) {
            constants.add(constant);
        }
        out.number(Objects.requireNonNull(numbers.get(key)));
    }
}
