package dev.isomer.models.onnx;

import static dev.isomer.formats.onnx.OnnxWriter.FLOAT;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.isomer.formats.onnx.OnnxWriter;
import dev.isomer.models.OnnxModel;
import dev.isomer.runtime.IsomerException;
import dev.isomer.tensor.Context;
import dev.isomer.tensor.Tensor;
import java.io.ByteArrayInputStream;
import java.util.Arrays;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.stream.IntStream;
import java.util.stream.LongStream;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** Trees that are damaged or extreme. {@link RecordedGraphsTest} has the usual ones. */
class ForestTest {
    private static final int STRING = 8;

    @AutoClose
    private static final Context context = Context.create();

    /** One tree, in which node 2i tests {@code x ≤ i}, and leads to the leaf 2i + 1 of weight i, or else on. */
    private static Map<String, Object> chain(int branches, int feature, String votes) {
        int count = 2 * branches + 1;
        float[] numbers = new float[count];
        IntStream.range(0, count).forEach(node -> numbers[node] = (float) (node >> 1));
        String[] modes = new String[count];
        Arrays.setAll(modes, node -> node % 2 == 0 && node < count - 1 ? "BRANCH_LEQ" : "LEAF");
        Map<String, Object> tree =
                new HashMap<>(Map.of("nodes_modes", modes, "nodes_values", numbers, votes + "_weights", numbers));
        List.of("nodes_treeids", votes + "_treeids", votes + "_ids").forEach(name -> tree.put(name, new long[count]));
        tree.put(
                "nodes_featureids", LongStream.range(0, count).map(_ -> feature).toArray());
        Map.of("nodes_nodeids", 0, votes + "_nodeids", 0, "nodes_truenodeids", 1, "nodes_falsenodeids", 2)
                .forEach((name, first) ->
                        tree.put(name, LongStream.range(first, first + count).toArray()));
        return tree;
    }

    private static OnnxModel load(OnnxWriter g) {
        return OnnxModel.builder()
                .context(context)
                .load(new ByteArrayInputStream(g.opset("ai.onnx.ml", 3).toBytes()));
    }

    private static OnnxModel regressor(Map<String, Object> tree) {
        OnnxWriter g = new OnnxWriter(17);
        return load(
                g.output("y", g.op("ai.onnx.ml.TreeEnsembleRegressor", tree, g.input("x", FLOAT, "n", "f")), FLOAT));
    }

    @ParameterizedTest
    @CsvSource({
        "nodes_falsenodeids, 2, 0, one of its trees has a cycle",
        "nodes_truenodeids, 0, 0, one of its trees has a cycle",
        "nodes_truenodeids, 0, 9, a tree names a node that does not exist",
        "target_nodeids, 1, -1, a tree names a node that does not exist",
        "nodes_nodeids, 1, 0, a tree lists a node twice",
        "nodes_featureids, 0, -1, a tree names a feature that does not exist",
        "target_ids, 1, 1, a leaf names a target that does not exist"
    })
    void aDamagedTreeIsRefusedAtLoad(String list, int position, long value, String problem) {
        Map<String, Object> tree = chain(2, 0, "target");
        tree.computeIfPresent(list, (_, numbers) -> {
            ((long[]) numbers)[position] = value;
            return numbers;
        });
        assertThatThrownBy(() -> regressor(tree))
                .isInstanceOf(IsomerException.class)
                .hasMessageContaining(problem);
    }

    @Test
    void aSmallTreeCannotAskForAHugeTable() {
        Map<String, Object> tree = chain(1, 0, "target");
        tree.put("n_targets", 1 << 26);
        assertThatThrownBy(() -> regressor(tree)).hasMessageContaining("it has more than 1048576 targets");
    }

    @Test
    void aDeepTreeOverManyFeaturesIsWalked() {
        int features = 1 << 17;
        float[] x = new float[2 * features];
        x[features - 1] = 6.5f;
        x[2 * features - 1] = 19_998;
        try (OnnxModel model = regressor(chain(20_000, features - 1, "target"))) {
            assertThat(model.run(Map.of("x", Tensor.wrap(x, 2, features)))
                            .get("y")
                            .toFloatArray())
                    .containsExactly(7, 19_998);
            assertThatThrownBy(() -> model.run(Map.of("x", Tensor.wrap(x, 4, features / 2))))
                    .hasMessageContaining("its trees read 131072 features");
        }
    }

    @Test
    void aClassifierGivesItsLabelsAsStrings() {
        Map<String, Object> tree = chain(1, 0, "class");
        tree.put("classlabels_strings", new String[] {"ham", "spam"});
        OnnxWriter g = new OnnxWriter(17);
        g.node(
                "ai.onnx.ml.TreeEnsembleClassifier",
                List.of(g.input("x", FLOAT, "n", 1)),
                List.of("winner", "scores"),
                tree);
        try (OnnxModel model = load(g.output("label", "winner", STRING))) {
            assertThat(model.evaluate(Map.of("x", Tensor.wrap(new float[] {1, 0}, 2, 1))))
                    .containsEntry("label", List.of("spam", "ham"));
            assertThat(model.evaluate(Map.of("x", Tensor.wrap(new float[0], 0, 1))))
                    .containsEntry("label", List.of());
        }
    }
}
