package dev.isomer.tensor.graph;

import static dev.isomer.tensor.engine.View.invalid;

import dev.isomer.compiler.ElementType;
import dev.isomer.runtime.IsomerException;
import dev.isomer.runtime.Reason;
import dev.isomer.tensor.Dim;
import dev.isomer.tensor.Graph;
import dev.isomer.tensor.Hints;
import dev.isomer.tensor.Tensor;
import dev.isomer.tensor.stablehlo.StableHlo;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.HashMap;
import java.util.HashSet;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.TreeMap;
import java.util.function.Consumer;

/** The implementation of {@link Graph}. */
public record GraphDefinition(String name, List<Declared> inputs, Consumer<Graph.Scope> body) implements Graph {
    /** An input. */
    public record Declared(String name, ElementType type, List<Dim> shape) {
        long[] at(Map<String, Long> sizes) {
            long[] extents = new long[shape.size()];
            for (int d = 0; d < extents.length; d++) {
                extents[d] = sizes.getOrDefault(
                        shape.get(d).name().orElse(""), shape.get(d).bound());
            }
            return extents;
        }

        @Override
        public String toString() {
            return type + shape.toString();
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
            for (Dim dim : input.shape()) {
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
            for (Dim dim : input.shape()) {
                dim.name().ifPresent(symbol -> bounds.put(symbol, dim.bound()));
            }
        }
        return bounds;
    }

    /** Reads the symbolic dimensions from the inputs' shapes, and refuses inputs that are not as declared. */
    Map<String, Long> sizes(Map<String, Tensor> tensors) {
        Map<String, Long> sizes = new HashMap<>();
        for (Declared input : inputs) {
            Tensor tensor = tensors.get(input.name());
            if (tensor == null) {
                throw invalid(name + ": no tensor was given for the input " + input.name() + ", " + input);
            }
            String given = name + ": the input " + input.name() + " is " + tensor + ", but was declared as " + input;
            for (int d = 0; d < Math.min(tensor.rank(), input.shape().size()); d++) {
                Dim dim = input.shape().get(d);
                if (dim.name().isPresent() && tensor.shape(d) > dim.bound()) {
                    throw new IsomerException(Reason.TOO_LONG, given);
                } else if (dim.name().isPresent()) {
                    sizes.putIfAbsent(dim.name().get(), tensor.shape(d));
                }
            }
            if (tensor.type() != input.type() || !Arrays.equals(tensor.shape(), input.at(sizes))) {
                throw invalid(given + (sizes.isEmpty() ? "" : ", where " + new TreeMap<>(sizes)));
            }
        }
        return sizes;
    }

    @Override
    public List<String> exportStableHlo(Appendable out, Map<String, ? extends Number> sizes, Hints hints) {
        List<String> diagnostics = new ArrayList<>();
        Trace trace = HintCheck.run(Tracer.trace(this, withinBounds(sizes)).pruned(), hints, diagnostics);
        for (String diagnostic : diagnostics) {
            System.getLogger(Graph.class.getName()).log(System.Logger.Level.WARNING, diagnostic);
        }
        StableHlo.write(name, trace, out);
        return List.copyOf(diagnostics);
    }

    private Map<String, Long> withinBounds(Map<String, ? extends Number> given) {
        Map<String, Long> sizes = bounds();
        given.forEach((symbol, size) -> {
            Long bound = sizes.put(symbol, size.longValue());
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
