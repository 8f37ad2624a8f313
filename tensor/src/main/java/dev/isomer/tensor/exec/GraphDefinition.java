package dev.isomer.tensor.exec;

import static dev.isomer.tensor.memory.View.invalid;

import dev.isomer.compiler.ElementType;
import dev.isomer.runtime.IsomerException;
import dev.isomer.runtime.Reason;
import dev.isomer.tensor.Dim;
import dev.isomer.tensor.Graph;
import dev.isomer.tensor.Hints;
import dev.isomer.tensor.Tensor;
import dev.isomer.tensor.ir.IrGraph;
import dev.isomer.tensor.memory.TensorType;
import dev.isomer.tensor.memory.View;
import dev.isomer.tensor.passes.Passes;
import dev.isomer.tensor.sizes.Guards;
import dev.isomer.tensor.sizes.Shapes;
import dev.isomer.tensor.sizes.Size;
import dev.isomer.tensor.stablehlo.StableHlo;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.HashMap;
import java.util.HashSet;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Set;
import java.util.TreeMap;
import java.util.function.Consumer;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/**
 * The implementation of {@link Graph}.
 *
 * @param body the definition, which one from a file may lack
 * @param saved what the definition gave before it was saved
 */
public record GraphDefinition(
        String name,
        List<Declared> inputs,
        @Nullable Consumer<Graph.Scope> body,
        boolean rewritesPatterns,
        List<Trace> saved)
        implements Graph {
    /** How a run gives a tensor. */
    public enum Role {
        /** It is copied in. */
        INPUT,
        /** It is read and written where it lies. */
        STATE,
        /** The definition is given its elements. */
        PARAMETER
    }

    /** A tensor that each run gives. */
    public record Declared(String name, Role role, TensorType type) {
        public static Declared of(String name, Role role, ElementType type, Dim... shape) {
            return new Declared(name, role, TensorType.of(type, Shapes.of(List.of(shape))));
        }

        long[] at(Map<String, Long> sizes) {
            return type.dims().stream()
                    .mapToLong(dim -> sizes.getOrDefault(dim.name().orElse(""), dim.bound()))
                    .toArray();
        }

        @Override
        public String toString() {
            return type.element() + type.dims().toString();
        }
    }

    /** Refuses two inputs of one name, and two bounds for one dimension. */
    public GraphDefinition {
        Set<String> names = new HashSet<>();
        Map<String, Long> bounds = new HashMap<>();
        for (Declared input : inputs) {
            if (!names.add(input.name())) {
                throw invalid(name + " has two inputs named " + input.name());
            }
            for (Dim dim : input.type().dims()) {
                if (!dim.isConstant() && dim.name().isEmpty()) {
                    throw invalid(
                            name + ": an extent of " + input.name() + " must be a constant or a name, not " + dim);
                }
                Long known = dim.name().isPresent() ? bounds.put(dim.name().get(), dim.bound()) : null;
                if (known != null && known != dim.bound()) {
                    throw invalid(name + " bounds the dimension " + dim.name().get() + " by both " + known + " and "
                            + dim.bound());
                }
            }
        }
    }

    /** Returns the bound of each symbolic dimension. */
    public Map<String, Long> bounds() {
        Map<String, Long> bounds = new LinkedHashMap<>();
        for (Declared input : inputs) {
            for (Dim dim : input.type().dims()) {
                dim.name().ifPresent(symbol -> bounds.put(symbol, dim.bound()));
            }
        }
        return bounds;
    }

    /** Returns whether it can be planned before a run: it has no parameter, and every dimension has a bound. */
    boolean bounded() {
        return inputs.stream()
                .noneMatch(input -> input.role() == Role.PARAMETER
                        || input.type().dims().stream().anyMatch(Size::unbounded));
    }

    boolean hasParameters() {
        return inputs.stream().anyMatch(input -> input.role() == Role.PARAMETER);
    }

    /** Returns a graph of the same inputs that is defined otherwise. */
    public GraphDefinition with(@Nullable Consumer<Graph.Scope> definition, List<Trace> traces) {
        return new GraphDefinition(name, inputs, definition, rewritesPatterns, traces);
    }

    /** Returns it with the traces of a saved graph, unless that has other inputs or bounds. */
    public GraphDefinition withTracesOf(GraphDefinition other) {
        return inputs.equals(other.inputs) && bounds().equals(other.bounds()) ? with(body, other.saved) : this;
    }

    /** Returns the graph for the run at hand, while {@link Guards} gather: a saved one that serves, or else what the definition gives. */
    IrGraph trace(Map<String, View> parameters) {
        List<String> key = saved.isEmpty() ? List.of() : GraphPlan.key(parameters);
        for (Trace trace : saved) {
            if (trace.serves(Guards.examples(), key)) {
                trace.guards().askAgain();
                return trace.graph();
            }
        }
        if (body == null) {
            throw new IsomerException(
                    Reason.UNSUPPORTED,
                    name + " was saved without a trace for the sizes " + new TreeMap<>(Guards.examples())
                            + (parameters.isEmpty() ? "" : " and these elements of " + parameters.keySet())
                            + ". If its definition accepts them, run the program so before you save it");
        }
        return Tracer.trace(this, body, parameters);
    }

    /** Returns the tensors that are given for one role, by name. */
    Map<String, View> given(Role role, Map<String, Tensor> tensors) {
        Map<String, View> given = new LinkedHashMap<>();
        for (Declared input : inputs) {
            if (input.role() == role) {
                given.put(input.name(), View.of(Objects.requireNonNull(tensors.get(input.name()))));
            }
        }
        return given;
    }

    /**
     * Reads the symbolic dimensions from the tensors' shapes, and refuses tensors that are not as declared.
     *
     * @param known the sizes that the caller has named, in which case no input has a tensor; or null
     */
    Map<String, Long> sizes(Map<String, Tensor> tensors, @Nullable Map<String, ? extends Number> known) {
        Map<String, Long> sizes = known == null ? new HashMap<>() : withinBounds(known);
        for (Declared input : inputs) {
            if (known != null && input.role() == Role.INPUT) {
                continue;
            }
            Tensor tensor = tensors.get(input.name());
            if (tensor == null) {
                throw invalid(name + ": no tensor was given for the input " + input.name() + ", " + input);
            }
            Supplier<String> given =
                    () -> name + ": the input " + input.name() + " is " + tensor + ", but was declared as " + input;
            for (int d = 0; d < Math.min(tensor.rank(), input.type().dims().size()); d++) {
                Dim dim = input.type().dims().get(d);
                if (dim.name().isPresent() && tensor.shape(d) > dim.bound()) {
                    throw new IsomerException(Reason.TOO_LONG, given.get());
                } else if (dim.name().isPresent()) {
                    sizes.putIfAbsent(dim.name().get(), tensor.shape(d));
                }
            }
            if (tensor.type() != input.type().element() || !Arrays.equals(tensor.shape(), input.at(sizes))) {
                throw invalid(given.get() + (sizes.isEmpty() ? "" : ", where " + new TreeMap<>(sizes)));
            }
        }
        if (known != null && sizes.size() < bounds().size()) {
            throw invalid(name + " has the symbolic dimensions " + bounds().keySet() + ", but only " + sizes.keySet()
                    + " are given");
        }
        return sizes;
    }

    @Override
    public List<String> exportStableHlo(Appendable out, Map<String, ? extends Number> sizes, Hints hints) {
        Map<String, Long> fixed = bounds();
        fixed.putAll(withinBounds(sizes));
        List<Declared> constant = new ArrayList<>();
        for (Declared input : inputs) {
            if (input.role() == Role.PARAMETER
                    || input.type().dims().stream()
                            .anyMatch(dim -> dim.unbounded() && !sizes.containsKey(dim.formula()))) {
                throw new IsomerException(
                        Reason.UNSUPPORTED,
                        name + " cannot be exported, because only a run gives the size or the elements of "
                                + input.name());
            }
            constant.add(new Declared(input.name(), input.role(), input.type().with(Shapes.of(input.at(fixed)))));
        }
        return new Guards(fixed).gather(() -> {
            Passes.Result result = Passes.forExport(
                    new GraphDefinition(name, constant, body, false, List.of()).trace(Map.of()), hints);
            for (String diagnostic : result.diagnostics()) {
                System.getLogger(Graph.class.getName()).log(System.Logger.Level.WARNING, diagnostic);
            }
            Map<String, Hints.Hint> taken = new LinkedHashMap<>();
            result.kernels().nodes().forEach(node -> node.hint().ifPresent(hint -> taken.put(node.name(), hint)));
            StableHlo.write(result.graph(), taken, out);
            return List.copyOf(result.diagnostics());
        });
    }

    private Map<String, Long> withinBounds(Map<String, ? extends Number> given) {
        Map<String, Long> bounds = bounds();
        Map<String, Long> sizes = new HashMap<>();
        given.forEach((symbol, size) -> {
            Long bound = bounds.get(symbol);
            sizes.put(symbol, size.longValue());
            if (bound == null) {
                throw invalid(name + " has no symbolic dimension named " + symbol + "; it has " + bounds().keySet());
            } else if (size.longValue() < 0 || size.longValue() > bound || size.doubleValue() % 1 != 0) {
                throw new IsomerException(
                        size.longValue() > bound ? Reason.TOO_LONG : Reason.INVALID_INPUT,
                        name + ": " + symbol + " must be a whole number from 0 to " + bound + ", not " + size);
            }
        });
        return sizes;
    }

    @Override
    public String toString() {
        return "graph " + name;
    }
}
