package dev.isomer.models.onnx.ops;

import dev.isomer.compiler.ElementType;
import dev.isomer.tensor.Tensor;
import java.util.List;

/** Linear classifiers and regressors. */
final class LinearModels extends Predicting {
    private static final String COEFFICIENTS = "coefficients";
    private static final String INTERCEPTS = "intercepts";

    LinearModels(OnnxNode node) {
        super(node);
    }

    static void define(Section<LinearModels> table) {
        classifier(table, "LinearClassifier", LinearModels::classify)
                .reads(COEFFICIENTS, INTERCEPTS, "multi_class")
                .packs(List.of(), List.of(COEFFICIENTS), (node, packing) -> node.pack(node.classScores(), packing));
        regressor(table, "LinearRegressor", node -> node.transformed(node.scores()))
                .reads(COEFFICIENTS, INTERCEPTS, "targets")
                .packs(
                        List.of(),
                        List.of(COEFFICIENTS),
                        (node, packing) -> node.pack(node.integer("targets", 1), packing));
    }

    /** Two classes may share one score. */
    private int classScores() {
        int count = reals(INTERCEPTS).length == 0 ? classes() : reals(INTERCEPTS).length;
        require(count == classes() || (count == 1 && classes() == 2), "its intercepts do not fit its class labels");
        return count;
    }

    private void pack(int scores, PackedParts packing) {
        packing.put(COEFFICIENTS, packing.store.pack(matrix(COEFFICIENTS, scores)));
    }

    private Tensor scores() {
        Tensor products = ops.linear(rows(ElementType.F32), weights(COEFFICIENTS));
        return ops.add(products, vector(INTERCEPTS, products.shape(1)));
    }

    private Tensor classify() {
        Tensor scores = scores();
        return classScores() == classes()
                ? classified(scores)
                : classified(map(scores.squeeze(1), s -> s.gt(0)), paired(scores, true));
    }
}
