package dev.isomer.tensor.exec;

import dev.isomer.runtime.TraceSink;
import dev.isomer.tensor.Tensor;
import dev.isomer.tensor.memory.Contents;
import dev.isomer.tensor.memory.View;
import dev.isomer.tensor.memory.Views;
import java.lang.foreign.Arena;
import java.util.Arrays;
import java.util.LinkedHashMap;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/**
 * Where a run's results go when they leave the workspace.
 *
 * @param given the tensors to write, by the outputs' names; other names are passed over
 * @param arena where the other outputs are allocated, or null to leave them to the collector
 */
record RunOutputs(Map<String, Tensor> given, @Nullable Arena arena) {
    /** Refuses a given tensor that its result cannot be written to. */
    void check(Map<String, View> results) {
        results.forEach((name, result) -> {
            if (given.get(name) instanceof View tensor) {
                if (result.type() != tensor.type() || !Arrays.equals(result.shape(), tensor.shape())) {
                    throw View.invalid(
                            "the output " + name + " is " + result + ", but the tensor given for it is " + tensor);
                }
                Staging.requireWritable(tensor, name, Map.of());
            }
        });
    }

    /** Copies results that have passed {@link #check}, and returns the copies in the same order. */
    Map<String, Tensor> write(Map<String, View> results, TraceSink sink) {
        Map<String, Tensor> outputs = new LinkedHashMap<>();
        results.forEach((name, result) -> {
            View output = given.get(name) instanceof View tensor
                    ? tensor
                    : arena == null
                            ? Views.preferablyOnHeap(result.signature())
                            : Views.zeros(arena, result.signature());
            copy(name, result, output, sink);
            outputs.put(name, output);
        });
        return outputs;
    }

    /** Copies into or out of a workspace, and tells the sink. */
    static void copy(String name, View from, View to, TraceSink sink) {
        long start = System.nanoTime();
        Contents.copy(from, to);
        Contents.report(sink, name, to.segment().byteSize(), "a program works in its own workspace", start);
    }
}
