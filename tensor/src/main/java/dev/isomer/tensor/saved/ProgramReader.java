package dev.isomer.tensor.saved;

import static dev.isomer.compiler.stored.StoredInput.malformed;

import dev.isomer.compiler.Algorithm;
import dev.isomer.compiler.ElementType;
import dev.isomer.compiler.stored.AlgorithmReader;
import dev.isomer.compiler.stored.StoredInput;
import dev.isomer.compiler.stored.StoredSteps;
import dev.isomer.tensor.Hints;
import dev.isomer.tensor.exec.GraphDefinition;
import dev.isomer.tensor.exec.ProgramImage;
import dev.isomer.tensor.exec.SavedSchedules;
import dev.isomer.tensor.exec.Trace;
import dev.isomer.tensor.exec.TraceSearch;
import dev.isomer.tensor.ir.ConstantOp;
import dev.isomer.tensor.ir.GraphValue;
import dev.isomer.tensor.ir.IrBuilder;
import dev.isomer.tensor.ir.IrGraph;
import dev.isomer.tensor.ir.RegionOp;
import dev.isomer.tensor.ir.TensorOp;
import dev.isomer.tensor.ir.ViewOp;
import dev.isomer.tensor.memory.TensorType;
import dev.isomer.tensor.memory.View;
import dev.isomer.tensor.ops.AlgorithmOp;
import dev.isomer.tensor.ops.StoredAttributes;
import dev.isomer.tensor.ops.StoredOps;
import dev.isomer.tensor.ops.StoredOptions;
import dev.isomer.tensor.sizes.Guards;
import dev.isomer.tensor.sizes.Shapes;
import dev.isomer.tensor.sizes.Size;
import dev.isomer.tensor.sizes.StoredSizes;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.HashSet;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.function.BiFunction;
import java.util.function.IntFunction;
import org.jspecify.annotations.Nullable;

/** Reads what a {@link ProgramWriter} wrote. Each node goes through an {@link IrBuilder} and its shape rule, as a definition's does. */
final class ProgramReader {
    private static final int MAX_ITEMS = 1 << 20;
    private static final int MAX_HINTS = 4096;

    /** An op has lists of options that have lists. */
    private static final int MAX_VALUE_DEPTH = 4;

    private final StoredInput in;
    private final IntFunction<Object> constants;
    private final BiFunction<String, AlgorithmOp, AlgorithmOp> portable;
    private final StoredSizes sizes = new StoredSizes();
    private final List<Algorithm> algorithms = new ArrayList<>();

    /** Those of the trace at hand. */
    private final Set<String> names = new HashSet<>();

    private int nodes;
    private String target = "";

    /**
     * @param constants gives a tensor, weights or experts by number
     * @param portable gives a user's kernel as it can run here, if it was saved on a given target
     */
    ProgramReader(
            StoredInput in, IntFunction<Object> constants, BiFunction<String, AlgorithmOp, AlgorithmOp> portable) {
        this.in = in;
        this.constants = constants;
        this.portable = portable;
    }

    ProgramImage program() {
        SavedSchedules schedules = SavedSchedules.read(in);
        target = schedules.target();
        String name = in.text();
        boolean patterns = in.flag();
        long budget = in.number();
        if (budget < 0) {
            throw malformed("its budget is negative");
        }
        GraphDefinition declared = new GraphDefinition(name, inputs(), null, patterns, List.of());
        Hints hints = hints();
        List<Trace> traces = new ArrayList<>();
        for (int left = in.count("traces", TraceSearch.MAX_TRACES); left > 0; left--) {
            traces.add(trace(declared));
        }
        return new ProgramImage(declared.with(null, traces), hints, budget, schedules);
    }

    private List<GraphDefinition.Declared> inputs() {
        List<GraphDefinition.Declared> inputs = new ArrayList<>();
        for (int left = in.count("inputs", MAX_ITEMS); left > 0; left--) {
            inputs.add(new GraphDefinition.Declared(
                    in.text(),
                    in.choice(GraphDefinition.Role.values()),
                    new TensorType(in.choice(ElementType.values()), sizes())));
        }
        return inputs;
    }

    private Hints hints() {
        Hints hints = Hints.none();
        for (int left = in.count("hints", MAX_HINTS); left > 0; left--) {
            String path = in.text();
            int workers = in.number("a hint's parallelism", 0, Integer.MAX_VALUE);
            String[] dimensions = in.texts("dimensions in a hint", MAX_HINTS).toArray(new String[0]);
            hints = workers == 0 ? hints.parallel(path, dimensions) : hints.parallel(path, workers, dimensions);
        }
        return hints;
    }

    private List<Size> sizes() {
        Size[] list = new Size[in.count("sizes", MAX_ITEMS)];
        for (int i = 0; i < list.length; i++) {
            list[i] = sizes.read(in);
        }
        return List.of(list);
    }

    private Trace trace(GraphDefinition declared) {
        Map<String, Long> examples = new HashMap<>();
        declared.bounds()
                .forEach((symbol, bound) -> examples.put(symbol, (long) in.number(symbol, 0, bound.intValue())));
        Map<String, View> parameters = new LinkedHashMap<>();
        IrBuilder builder = new IrBuilder(declared.name());
        List<GraphValue> values = new ArrayList<>();
        List<GraphValue> states = new ArrayList<>();
        for (GraphDefinition.Declared input : declared.inputs()) {
            switch (input.role()) {
                case INPUT -> values.add(builder.input(input.name(), input.type()));
                case STATE -> states.add(builder.state(input.name(), input.type()));
                case PARAMETER -> parameters.put(input.name(), tensor());
            }
        }
        values.addAll(states);
        names.clear();
        nodes = 0;
        Guards guards = new Guards(examples);
        IrGraph graph = guards.gather(() -> {
            // Asking each question again for the same sizes gives the same answer.
            sizes().forEach(size -> Guards.ask(size, in.flag()));
            declared.inputs().forEach(input -> Shapes.checked(input.type().shape()));
            fill(builder, values, 0);
            return builder.build();
        });
        return new Trace(examples, parameters, guards, graph);
    }

    private Object constant() {
        return constants.apply(in.number("the number of a constant", 0, Integer.MAX_VALUE));
    }

    private View tensor() {
        if (constant() instanceof View view) {
            return view;
        }
        throw malformed("weights stand in the place of a tensor");
    }

    /** Adds the nodes and the outputs of a graph, whose inputs and states are {@code values}. */
    private void fill(IrBuilder builder, List<GraphValue> values, int depth) {
        for (int left = in.count("nodes", IrBuilder.MAX_NODES); left > 0; left--) {
            String name = in.text();
            List<GraphValue> inputs = new ArrayList<>();
            for (int operands = in.count("inputs of a node", MAX_ITEMS); operands > 0; operands--) {
                inputs.add(in.among("a value", values));
            }
            TensorOp op = op(inputs, depth);
            if (++nodes > IrBuilder.MAX_NODES) {
                throw malformed("it has more than " + IrBuilder.MAX_NODES + " nodes");
            } else if (!(op instanceof ViewOp || op instanceof ConstantOp) && !names.add(name)) {
                throw malformed("it has two nodes named " + name);
            }
            values.addAll(builder.add(name, op, inputs));
        }
        for (int left = in.count("outputs", MAX_ITEMS); left > 0; left--) {
            builder.output(in.text(), in.among("a value", values));
        }
        builder.finish();
    }

    private TensorOp op(List<GraphValue> inputs, int depth) {
        String kind = in.text();
        if (kind.equals("Conditional")) {
            return new RegionOp.Conditional(bodies(2, List.of(), inputs, 1, depth));
        } else if (kind.equals("ForLoop")) {
            return loop(inputs, depth);
        }
        TensorOp op = StoredOps.read(new StoredAttributes(kind, values(inputs, 0)), inputs);
        return op instanceof AlgorithmOp own ? portable.apply(target, own) : op;
    }

    private TensorOp loop(List<GraphValue> inputs, int depth) {
        int carried = in.number("the number of carried values", 0, inputs.size());
        boolean conditioned = in.flag();
        List<Size> trips = sizes();
        List<TensorType> arguments = new ArrayList<>(List.of(RegionOp.ForLoop.INDEX));
        inputs.subList(0, carried).forEach(value -> arguments.add(value.signature()));
        List<IrGraph> bodies =
                bodies(conditioned ? 2 : 1, arguments, inputs, carried + (trips.isEmpty() ? 1 : 0), depth);
        if (conditioned && bodies.getFirst().outputs().size() != 1) {
            throw malformed("the condition of a loop does not give one value");
        }
        return new RegionOp.ForLoop(trips.isEmpty() ? null : trips.getFirst(), carried, bodies);
    }

    /** Reads bodies, which take their arguments and then, in turn, the node's inputs that follow its own {@code operands}. */
    private List<IrGraph> bodies(
            int count, List<TensorType> arguments, List<GraphValue> inputs, int operands, int depth) {
        if (depth == IrBuilder.MAX_DEPTH) {
            throw malformed("it nests conditionals and loops more than " + IrBuilder.MAX_DEPTH + " deep");
        }
        List<IrGraph> bodies = new ArrayList<>();
        int next = operands;
        while (bodies.size() < count) {
            IrBuilder body = new IrBuilder(in.text());
            List<String> own = in.texts("inputs", MAX_ITEMS);
            List<String> all = new ArrayList<>(own);
            all.addAll(in.texts("states", MAX_ITEMS));
            if (own.size() < arguments.size()
                    || all.size() - arguments.size() > inputs.size() - next
                    || Set.copyOf(all).size() < all.size()) {
                throw malformed("a body does not take what its node gives it");
            }
            List<GraphValue> values = new ArrayList<>();
            for (String name : all) {
                int i = values.size();
                TensorType type = i < arguments.size()
                        ? arguments.get(i)
                        : inputs.get(next++).signature();
                values.add(i < own.size() ? body.input(name, type) : body.state(name, type));
            }
            fill(body, values, depth + 1);
            bodies.add(body.asBody());
        }
        if (next != inputs.size()) {
            throw malformed("a body does not take what its node gives it");
        }
        return bodies;
    }

    private List<@Nullable Object> values(List<GraphValue> inputs, int depth) {
        if (depth > MAX_VALUE_DEPTH) {
            throw malformed("the attributes of an op are nested more than " + MAX_VALUE_DEPTH + " deep");
        }
        List<@Nullable Object> values = new ArrayList<>();
        for (int left = in.count("attributes", MAX_ITEMS); left > 0; left--) {
            values.add(value(inputs, depth));
        }
        return values;
    }

    private @Nullable Object value(List<GraphValue> inputs, int depth) {
        String tag = in.text();
        return switch (tag) {
            case "none" -> null;
            case "flag" -> in.flag();
            case "f32" -> Float.intBitsToFloat(in.number("a float's bits", Integer.MIN_VALUE, Integer.MAX_VALUE));
            case "f64" -> Double.longBitsToDouble(in.number());
            case "integer" -> in.number();
            case "text" -> in.text();
            case "bytes" -> in.bytes();
            case "size" -> sizes.read(in);
            case "list" -> values(inputs, depth + 1);
            case "steps" -> StoredSteps.read(in);
            case "algorithm" -> {
                algorithms.add(AlgorithmReader.read(in));
                yield algorithms.getLast();
            }
            case "same algorithm" -> in.among("an algorithm", algorithms);
            case "view" -> new SymbolicView(tensor(), sizes.read(in), sizes(), sizes()).checked();
            case "constant" -> constant();
            case "option" -> StoredOptions.read(new StoredAttributes(in.text(), values(inputs, depth + 1)), inputs);
            default -> throw StoredInput.unknown("the kind of attribute", tag);
        };
    }
}
