package dev.isomer.tensor;

import dev.isomer.tensor.graph.GraphNode;
import dev.isomer.tensor.graph.GraphProgram;
import java.lang.foreign.Arena;
import java.util.List;
import java.util.Map;
import java.util.Optional;

/** A {@link Graph} that is ready to run, for any sizes up to its bounds. It owns one workspace, so runs take turns. */
public sealed interface Program extends AutoCloseable permits GraphProgram {
    /** One op that remains after constants are folded and elementwise work is fused. */
    sealed interface Node permits GraphNode {
        /** Returns its path. */
        String name();

        /** Returns the paths of the nodes that were fused into it. */
        List<String> fused();

        /** Returns the hint that it follows. */
        Optional<Hints.Hint> hint();
    }

    /**
     * Runs the graph. Inputs are copied into the workspace, and outputs out of it.
     *
     * @param tensors every input by name, and any output that is to be written in place; the others are allocated, on the
     *     Java heap unless they are very large
     * @return the outputs by name
     */
    Map<String, Tensor> run(Map<String, Tensor> tensors);

    /** Runs the graph as {@link #run(Map)} does, and allocates the outputs that are not given in {@code arena}. */
    Map<String, Tensor> run(Map<String, Tensor> tensors, Arena arena);

    /** Returns the nodes in order, for the largest sizes. */
    List<Node> nodes();

    /** Returns, for each hint that was refused, which node it named and what that node allows. Each is also a downgrade. */
    List<String> diagnostics();

    /** Returns the bytes that it holds for inputs, outputs, intermediate results and kernels' scratch: never more than its budget. */
    long workspaceBytes();

    /** Cancels and awaits a running call, then frees the workspace. Closing again does nothing. */
    @Override
    void close();
}
