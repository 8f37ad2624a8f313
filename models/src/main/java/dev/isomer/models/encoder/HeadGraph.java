package dev.isomer.models.encoder;

import dev.isomer.compiler.ElementType;
import dev.isomer.tensor.Dim;
import dev.isomer.tensor.Graph;
import dev.isomer.tensor.Program;
import dev.isomer.tensor.Tensor;
import java.util.HashMap;
import java.util.Map;

/** The inputs and the output of a graph that ends in a {@link Head}. */
final class HeadGraph {
    private static final String OUTPUT = "results";

    private HeadGraph() {}

    /** Declares the inputs that say where each text's tokens lie. */
    static Graph.Builder inputs(String graph, int mostTexts) {
        Dim texts = Dim.upTo("texts", mostTexts);
        return Graph.builder(graph)
                .input("starts", ElementType.I32, texts)
                .input("lengths", ElementType.I32, texts)
                .input("skipped", ElementType.I32, texts);
    }

    /** Makes the graph's output from the encoder's rows. */
    static void finish(Graph.Scope ops, Head head, Tensor rows) {
        ops.output(OUTPUT, head.apply(ops, rows));
    }

    /** Runs such a graph on its own inputs and those of {@link #inputs}, and returns the rows end to end. */
    static float[] run(Program program, Head head, Step step, Map<String, Tensor> inputs) {
        int rows = head.perToken() ? step.tokens() : step.size();
        float[] results = new float[rows * head.width()];
        Map<String, Tensor> tensors = new HashMap<>(inputs);
        tensors.put("starts", Tensor.wrap(step.starts(), step.size()));
        tensors.put("lengths", Tensor.wrap(step.lengths(), step.size()));
        tensors.put("skipped", Tensor.wrap(step.skipped(), step.size()));
        tensors.put(OUTPUT, Tensor.wrap(results, rows, head.width()));
        program.run(tensors);
        return results;
    }
}
