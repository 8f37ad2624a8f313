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

/** Where a run's results go when they leave the workspace. All are found before it starts, so that none is refused after another is written. */
final class RunOutputs {
    private RunOutputs() {}

    /**
     * Returns the tensor for each result, in the same order.
     *
     * @param given the tensors to write, by the outputs' names; other names are passed over
     * @param arena where the other outputs are allocated, or null to leave them to the collector
     */
    static Map<String, View> of(Map<String, View> results, Map<String, Tensor> given, @Nullable Arena arena) {
        results.forEach((name, result) -> {
            Tensor tensor = given.get(name);
            if (tensor != null) {
                check(name, result, View.of(tensor));
            }
        });
        Map<String, View> outputs = new LinkedHashMap<>(results);
        outputs.replaceAll((name, result) -> given.get(name) instanceof View tensor
                ? tensor
                : arena == null ? Views.preferablyOnHeap(result.signature()) : Views.zeros(arena, result.signature()));
        return outputs;
    }

    private static void check(String name, View result, View tensor) {
        if (result.type() != tensor.type() || !Arrays.equals(result.shape(), tensor.shape())) {
            throw View.invalid("the output " + name + " is " + result + ", but the tensor given for it is " + tensor);
        }
        Staging.requireWritable(tensor, name, Map.of());
        Staging.requireOpen(tensor, name);
        if (!tensor.segment().isAccessibleBy(Thread.currentThread())) {
            throw View.invalid("the output " + name + ", " + tensor + ", is confined to another thread");
        }
    }

    /** Copies into or out of a workspace, and tells the sink. */
    static void copy(String name, View from, View to, TraceSink sink) {
        long start = System.nanoTime();
        Contents.copy(from, to);
        Contents.report(sink, name, to.segment().byteSize(), "a program works in its own workspace", start);
    }
}
