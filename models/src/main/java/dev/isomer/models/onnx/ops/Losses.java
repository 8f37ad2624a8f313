package dev.isomer.models.onnx.ops;

import static dev.isomer.compiler.Expr.select;

import dev.isomer.compiler.Expr;
import dev.isomer.tensor.Tensor;
import java.util.List;
import java.util.stream.IntStream;

/** The losses of a classifier, whose scores are {@code [batch, classes, …]}. */
final class Losses extends OnnxNode {
    Losses(OnnxNode node) {
        super(node);
    }

    static void define(Section<Losses> table) {
        loss(table.add("NegativeLogLikelihoodLoss", 12, node -> node.likelihood(node.input(0))));
        loss(table.add("SoftmaxCrossEntropyLoss", 12, Losses::crossEntropy)).outputs(2);
    }

    private static Operator<?> loss(Operator<?> operator) {
        return operator.takes(ANY_FLOAT, INDEX, LIKE_FIRST.optional())
                .reads("ignore_index")
                .choice("reduction", "mean", "sum", "none");
    }

    private Tensor crossEntropy() {
        Tensor logarithms = ops.logSoftmax(input(0).transpose(1, -1)).transpose(1, -1);
        give(1, type(0), logarithms);
        return likelihood(logarithms);
    }

    private Expr counts(Expr label) {
        return has("ignore_index") ? label.ne(integer("ignore_index")) : Expr.of(1);
    }

    private Tensor likelihood(Tensor logarithms) {
        Tensor labels = input(1);
        boolean fits = labels.rank() == logarithms.rank() - 1
                && IntStream.range(0, labels.rank())
                        .allMatch(d -> labels.dim(d).isEqualTo(logarithms.dim(d == 0 ? 0 : d + 1)));
        require(fits, "the labels " + labels + " do not fit the scores " + logarithms);
        Tensor classes = map(labels, label -> select(counts(label), label, 0));
        classes = ops.checked(classes, map(classes, label -> label.ge(0)), proto + ": a label is negative");
        Tensor picked = ops.takeAlongAxis(logarithms, classes.unsqueeze(1), 1).squeeze(1);
        Tensor weights = has(2) ? ops.gather(input(2).broadcastTo(List.of(logarithms.dim(1))), classes, 0) : literal(1);
        Tensor losses = map(
                List.of(labels, picked, weights),
                x -> select(counts(x.get(0)), x.get(1).mul(x.get(2)).neg(), 0));
        return switch (choice("reduction")) {
            case "none" -> losses;
            case "sum" -> ops.sum(losses);
            default ->
                ops.divide(ops.sum(losses), ops.sum(map(labels, weights, (label, w) -> select(counts(label), w, 0))));
        };
    }
}
