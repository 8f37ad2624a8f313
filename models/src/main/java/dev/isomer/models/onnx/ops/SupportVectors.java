package dev.isomer.models.onnx.ops;

import static dev.isomer.compiler.Expr.select;

import dev.isomer.compiler.Algorithm;
import dev.isomer.compiler.Axis;
import dev.isomer.compiler.ElementType;
import dev.isomer.compiler.Expr;
import dev.isomer.compiler.Functions;
import dev.isomer.compiler.Input;
import dev.isomer.compiler.Reductions;
import dev.isomer.formats.onnx.NodeAttributes;
import dev.isomer.tensor.Dim;
import dev.isomer.tensor.ScatterMode;
import dev.isomer.tensor.Tensor;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.function.IntBinaryOperator;
import java.util.stream.IntStream;

/** Support vector machines, as libsvm trains them. A classifier decides between each pair of classes. */
final class SupportVectors extends Predicting {
    private static final String VECTORS = "support_vectors";
    private static final String COEFFICIENTS = "coefficients";
    private static final String PER_CLASS = "vectors_per_class";
    private static final String KERNEL = "kernel_type";

    /** The most classes whose probabilities fit in one kernel's registers and spills. */
    private static final int MOST_COUPLED = 26;

    SupportVectors(OnnxNode node) {
        super(node);
    }

    static void define(Section<SupportVectors> table) {
        List<Operator<SupportVectors>> both = List.of(
                classifier(table, "SVMClassifier", SupportVectors::classify)
                        .reads(PER_CLASS, "prob_a", "prob_b")
                        .refuses(
                                "no support vectors", node -> !node.attributes().containsKey(PER_CLASS))
                        .refuses(
                                "probabilities of over " + MOST_COUPLED + " classes",
                                node -> node.blaming(() -> new NodeAttributes(node).reals("prob_a").length
                                        > MOST_COUPLED * (MOST_COUPLED - 1) / 2)),
                regressor(table, "SVMRegressor", SupportVectors::regress).reads("n_supports", "one_class"));
        both.forEach(operator -> operator.reads(VECTORS, COEFFICIENTS, "kernel_params", "rho")
                .choice(KERNEL, "LINEAR", "POLY", "RBF", "SIGMOID")
                .packs(List.of(), List.of(VECTORS, COEFFICIENTS), SupportVectors::pack));
    }

    /** A regressor with no support vectors is linear: its coefficients are its one vector. */
    private boolean isPlain() {
        return !has(PER_CLASS) && integer("n_supports", 0) == 0;
    }

    private void pack(PackedParts packing) {
        int[] counts = has(PER_CLASS) ? integers(PER_CLASS) : new int[] {integer("n_supports", 0)};
        require(IntStream.of(counts).allMatch(count -> count >= 0), "it has a negative number of support vectors");
        Tensor vectors = isPlain()
                ? matrix(COEFFICIENTS, 1)
                : matrix(VECTORS, IntStream.of(counts).asLongStream().sum());
        Tensor coefficients =
                isPlain() ? scalar(1).reshape(1, 1) : matrix(COEFFICIENTS, Math.max(1, counts.length - 1));
        require(coefficients.shape(1) == vectors.shape(0), "its coefficients do not fit its support vectors");
        packing.put(VECTORS, Tensor.copyOf(vectors.transpose(0, 1)));
        packing.put(COEFFICIENTS, coefficients);
    }

    /** Returns the kernel function of each row and each support vector. */
    private Tensor similarities() {
        Tensor x = rows(ElementType.F32);
        Tensor vectors = part(VECTORS);
        require(x.dim(1).isEqualTo(vectors.dim(0)), "it takes " + vectors.shape(0) + " features, not " + x);
        float[] params = vector("kernel_params", 3).toFloatArray();
        String kernel = isPlain() ? "LINEAR" : choice(KERNEL);
        if (kernel.equals("RBF")) {
            Axis row = Axis.dynamic("row");
            Axis feature = Axis.of("feature", vectors.shape(0));
            Axis vector = Axis.of("vector", vectors.shape(1));
            Expr gap = Input.f32("x", row, feature)
                    .at(row, feature)
                    .sub(Input.f32(VECTORS, feature, vector).at(feature, vector));
            Expr similarity = Functions.exp(Reductions.dot(feature, gap, gap).mul(-params[0]));
            return applied(Algorithm.of("rbf", List.of(row, vector), similarity), Map.of("x", x, VECTORS, vectors))
                    .getFirst();
        }
        Tensor products = ops.matmul(x, vectors);
        if (kernel.equals("LINEAR")) {
            return products;
        }
        Tensor shifted = map(products, dot -> dot.mul(params[0]).add(params[1]));
        return kernel.equals("POLY") ? ops.power(shifted, scalar(params[2])) : ops.tanh(shifted);
    }

    private Tensor regress() {
        Tensor y = ops.add(ops.matmul(similarities(), part(COEFFICIENTS).transpose(0, 1)), vector("rho", 1));
        return flag("one_class", false) ? map(y, s -> select(s.gt(0), 1f, -1f)) : transformed(y);
    }

    private Tensor classify() {
        int classes = classes();
        int[] counts = integers(PER_CLASS);
        long pairs = classes * (classes - 1L) / 2;
        require(
                classes > 1 && counts.length == classes && reals("rho").length == pairs,
                "its lists do not fit its class labels");
        Tensor similarities = similarities();
        List<Tensor> shares = new ArrayList<>();
        long start = 0;
        for (int count : counts) {
            Tensor coefficients = part(COEFFICIENTS).slice(1, start, start + count);
            shares.add(ops.matmul(similarities.slice(1, start, start + count), coefficients.transpose(0, 1)));
            start += count;
        }
        // A class has a column for each other class.
        Tensor all = ops.concat(shares, 1);
        Tensor first = ops.gather(all, byPair((i, j) -> i * (classes - 1) + j - 1), 1);
        Tensor second = ops.gather(all, byPair((i, j) -> j * (classes - 1) + i), 1);
        Tensor decisions = ops.add(ops.add(first, second), vector("rho", pairs));
        Tensor winners = ops.argmax(votes(decisions, classes), 1);
        if (reals("prob_a").length == 0) {
            return classified(
                    winners, classes > 2 ? transformed(decisions) : paired(decisions, transform() != Transform.NONE));
        }
        Tensor odds = ops.add(ops.multiply(decisions, vector("prob_a", pairs)), vector("prob_b", pairs));
        Tensor pairwise = ops.clip(ops.sigmoid(ops.negative(odds)), scalar(1e-7f), scalar(1 - 1e-7f));
        return classified(
                winners,
                transformed(applied(PairwiseCoupling.of(classes), Map.of(PairwiseCoupling.PAIRS, pairwise))
                        .getFirst()));
    }

    /** Returns a number for each pair of classes i &lt; j, in order. */
    private Tensor byPair(IntBinaryOperator number) {
        int classes = classes();
        int[] numbers = IntStream.range(0, classes)
                .flatMap(i -> IntStream.range(i + 1, classes).map(j -> number.applyAsInt(i, j)))
                .toArray();
        return Tensor.wrap(numbers, numbers.length);
    }

    private Tensor votes(Tensor decisions, int classes) {
        Tensor preferred = map(
                List.of(decisions, byPair((i, _) -> i), byPair((_, j) -> j)),
                x -> select(x.get(0).gt(0), x.get(1), x.get(2)));
        Tensor none = Tensor.zeros(ElementType.I32).broadcastTo(List.of(decisions.dim(0), Dim.of(classes)));
        return ops.putAlongAxis(none, preferred, Tensor.copyOf(new int[] {1}), 1, ScatterMode.ADD);
    }
}
