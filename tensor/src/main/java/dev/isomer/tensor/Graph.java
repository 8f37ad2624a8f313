package dev.isomer.tensor;

import dev.isomer.compiler.Algorithm;
import dev.isomer.compiler.ElementType;
import dev.isomer.runtime.Schedule;
import dev.isomer.tensor.exec.GraphDefinition;
import dev.isomer.tensor.exec.Tracer;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.function.Consumer;
import java.util.function.Function;

/**
 * Many ops, to be planned together: inputs, and a definition that applies {@link Ops} to them. {@link
 * Context#compile(Graph)} makes a {@link Program} of it, whose results have the bits that the same ops give one by one.
 *
 * <p>The definition runs once, on tensors that have shapes but no elements. It runs again only for sizes that would answer one of its
 * questions otherwise, as {@link Tensor#shape()} asks for every extent, and must then do the same. Any other tensor that it uses is a constant, and must not change afterwards.
 *
 * {@snippet :
 * Graph graph = Graph.builder("feedForward")
 *         .input("x", ElementType.F32, Dim.upTo("rows", 512), Dim.of(576))
 *         .define(g -> g.output("y", g.linear(g.gelu(g.linear(g.input("x"), up)), down)));
 * }
 */
public sealed interface Graph permits GraphDefinition {
    /** Starts a graph. Its name appears in traces and exports. */
    static Builder builder(String name) {
        return new Builder(name);
    }

    /** Returns the graph's name. */
    String name();

    /** Writes StableHLO with each symbolic dimension at its bound, and no hints. */
    default void exportStableHlo(Appendable out) {
        exportStableHlo(out, Map.of(), Hints.none());
    }

    /**
     * Writes the graph as StableHLO text, in ASCII: a module whose {@code @main} takes the inputs and returns the outputs,
     * in order. Another compiler's results from it are close to Isomer's, but do not have the same bits. A graph with a
     * user's own op is refused before anything is written.
     *
     * @param out is written a piece at a time, and is neither flushed nor closed
     * @param sizes the symbolic dimensions; one that is left out takes its bound
     * @return why each refused hint was left out, which is also logged as a warning
     */
    List<String> exportStableHlo(Appendable out, Map<String, ? extends Number> sizes, Hints hints);

    /**
     * What a definition builds with. Each op makes a node, named by its scopes and its op, as {@code layer0/attention}.
     * A second of that name is {@code layer0/attention_1}.
     */
    sealed interface Scope extends Ops permits Tracer {
        /** Returns the input, the state or the parameter that was declared with this name. */
        Tensor input(String name);

        /** Makes a tensor one of the graph's results. */
        void output(String name, Tensor value);

        /** Writes {@code value} over a state or a view of one, converting and broadcasting it. Later ops and later runs read that. */
        void update(Tensor state, Tensor value);

        /** Returns a scope within this one, by which {@link Hints} can address its nodes together. */
        Scope scope(String name);

        /**
         * Returns the results of one of two branches, of which only that one runs. Each is defined once, may use any tensor from outside, and
         * must give the same types and shapes as the other.
         *
         * @param predicate one integer, which chooses {@code then} unless it is 0
         */
        List<Tensor> conditional(
                Tensor predicate, Function<Scope, List<Tensor>> then, Function<Scope, List<Tensor>> otherwise);

        /**
         * Runs {@code body} so many times, and returns what it last gave. Its first trip is given {@code initial}, and each other what the trip
         * before gave, which must have the same types and shapes. It is defined once, and may use any tensor from outside.
         */
        List<Tensor> loop(Dim trips, List<Tensor> initial, Trip<List<Tensor>> body);

        /** Runs a loop whose trip count is a tensor of one integer. */
        List<Tensor> loop(Tensor trips, List<Tensor> initial, Trip<List<Tensor>> body);

        /** Runs a loop that ends early, before the first trip for which {@code condition} gives one integer that is 0. */
        List<Tensor> loop(Dim trips, List<Tensor> initial, Trip<Tensor> condition, Trip<List<Tensor>> body);

        /** Runs a loop with a condition, and a trip count that is a tensor of one integer. */
        List<Tensor> loop(Tensor trips, List<Tensor> initial, Trip<Tensor> condition, Trip<List<Tensor>> body);

        /** Adds an algorithm as an op, and returns its outputs by name. Hints may name its last output's axes. */
        Map<String, Tensor> apply(
                Algorithm algorithm, Map<String, Tensor> inputs, Map<String, ? extends Number> params);

        /**
         * Adds a kernel as an op, and returns its outputs by name. A schedule of your own is kept, and compiled for the
         * program's target. A planned kernel is planned with the graph, as its algorithm would be.
         */
        Map<String, Tensor> apply(Kernel kernel, Map<String, Tensor> inputs, Map<String, ? extends Number> params);

        /** Adds Java code as an op, and returns its result. The promise of the same bits is then the code's to keep. */
        Tensor apply(String op, JavaOp body, List<Tensor> inputs, ElementType type, long... shape);
    }

    /**
     * The body or the condition of a loop.
     *
     * @param <T> what it gives
     */
    @FunctionalInterface
    interface Trip<T> {
        /** Applies the ops of one trip, whose number from 0 is the {@code I32} scalar {@code index}. */
        T define(Scope scope, Tensor index, List<Tensor> carried);
    }

    /** An op in Java. It runs on the program's caller with no kernel beside it, so it has all the schedule's workers. */
    @FunctionalInterface
    interface JavaOp {
        /** Writes every element of {@code result}, which is row-major. No tensor may be used after the call. */
        void run(Schedule schedule, List<Tensor> inputs, Tensor result) throws Exception;
    }

    /** Declares a graph's inputs. */
    final class Builder {
        private final String name;
        private final List<GraphDefinition.Declared> inputs = new ArrayList<>();

        private boolean rewritesPatterns;

        private Builder(String name) {
            this.name = name;
        }

        /** Declares an input. */
        public Builder input(String input, ElementType type, Dim... shape) {
            return declare(input, GraphDefinition.Role.INPUT, type, shape);
        }

        /** Declares a state: a dense tensor in native memory that each run is given, and reads and writes where it lies. */
        public Builder state(String state, ElementType type, Dim... shape) {
            return declare(state, GraphDefinition.Role.STATE, type, shape);
        }

        /**
         * Declares an input whose elements the definition may read, as it must where they decide a shape. The graph is planned
         * at its first run, and again for other elements.
         */
        public Builder parameter(String parameter, ElementType type, Dim... shape) {
            return declare(parameter, GraphDefinition.Role.PARAMETER, type, shape);
        }

        private Builder declare(String input, GraphDefinition.Role role, ElementType type, Dim... shape) {
            inputs.add(GraphDefinition.Declared.of(input, role, type, shape));
            return this;
        }

        /**
         * Lets attention, layer norm and GELU that are written out in smaller ops, as exporters write them, be replaced by the library's
         * own ops. Those are faster and round otherwise, so the results may differ in their last bits from those of the ops one by one.
         * They are still the same for any sizes, target and schedule. A graph that updates a state is left as it is.
         */
        public Builder rewritePatterns() {
            rewritesPatterns = true;
            return this;
        }

        /** Returns the graph that {@code definition} builds. */
        public Graph define(Consumer<Scope> definition) {
            return new GraphDefinition(name, List.copyOf(inputs), definition, rewritesPatterns, List.of());
        }
    }
}
