package dev.isomer.tensor;

import dev.isomer.tensor.exec.BoundProgram;
import dev.isomer.tensor.exec.GraphProgram;
import dev.isomer.tensor.passes.KernelNode;
import java.lang.foreign.Arena;
import java.util.List;
import java.util.Map;
import java.util.Optional;

/** A {@link Graph} that is ready to run, for any sizes up to its bounds. It owns one workspace, so runs take turns. */
public sealed interface Program extends AutoCloseable permits GraphProgram {
    /** One op that remains after constants are folded and elementwise work is fused, or the start or end of a body of a conditional or loop. */
    sealed interface Node permits KernelNode {
        /** Returns its path. */
        String name();

        /** Returns the paths of the nodes that were fused into it. */
        List<String> fused();

        /** Returns the hint that it follows. */
        Optional<Hints.Hint> hint();
    }

    /**
     * A run at one set of sizes, with its tensors in the workspace. Filling them and running it again copies and allocates nothing. It
     * serves until the program is next prepared or run in another way.
     */
    sealed interface Invocation permits BoundProgram {
        /** Returns the row-major tensor to write an input to. A run may overwrite it. */
        Tensor input(String name);

        /** Returns the tensor that holds an output after a run. */
        Tensor output(String name);

        /** Runs the graph on what the inputs hold now. */
        void run();
    }

    /**
     * Prepares a run whose inputs the caller writes.
     *
     * @param sizes by name, each symbolic dimension that no state or parameter has
     * @param tensors every state and parameter by name
     */
    Invocation prepare(Map<String, ? extends Number> sizes, Map<String, Tensor> tensors);

    /** Prepares a run with copies of these inputs, and with these states and parameters. */
    Invocation prepare(Map<String, Tensor> tensors);

    /**
     * Runs the graph. Large inputs and outputs are used where they lie if they can be, and the others are copied. No input is changed.
     * A run that fails writes no given output, unless it is cancelled.
     *
     * @param tensors every input, state and parameter by name, and any output that is to be written in place; the others are allocated, on the
     *     Java heap unless they are very large
     * @return the outputs by name
     */
    Map<String, Tensor> run(Map<String, Tensor> tensors);

    /** Runs the graph as {@link #run(Map)} does, and allocates the outputs that are not given in {@code arena}. */
    Map<String, Tensor> run(Map<String, Tensor> tensors, Arena arena);

    /** Returns the nodes in order: for the largest sizes, or where the graph has no bounds for its first run. */
    List<Node> nodes();

    /** Returns the graph after its passes as text, a node a line, for the same sizes. */
    String listing();

    /** Returns, for each hint that was refused, which node it named and what that node allows. Each is also a downgrade. */
    List<String> diagnostics();

    /** Returns the bytes that it holds for inputs, outputs, intermediate results and kernels' scratch: never more than its budget. */
    long workspaceBytes();

    /** Cancels and awaits a running call, then frees the workspace. Closing again does nothing. */
    @Override
    void close();
}
