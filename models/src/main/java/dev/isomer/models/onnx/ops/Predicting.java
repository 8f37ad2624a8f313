package dev.isomer.models.onnx.ops;

import static dev.isomer.compiler.Expr.select;

import dev.isomer.compiler.ElementType;
import dev.isomer.compiler.Expr;
import dev.isomer.compiler.Functions;
import dev.isomer.formats.onnx.DataType;
import dev.isomer.tensor.Dim;
import dev.isomer.tensor.Ops;
import dev.isomer.tensor.Tensor;
import java.util.List;
import java.util.function.Function;
import java.util.stream.Stream;

/** What the classifiers and regressors of {@code ai.onnx.ml} share: rows of features, class labels, and transforms of scores. */
abstract class Predicting extends OnnxNode {
    static final String ML = "ai.onnx.ml.";
    static final String TRANSFORM = "post_transform";
    private static final String[] LABELS = {"classlabels_strings", "classlabels_ints", "classlabels_int64s"};

    /** In the order in which {@code TreeEnsemble} numbers them. */
    enum Transform {
        NONE,
        SOFTMAX,
        LOGISTIC,
        SOFTMAX_ZERO,
        PROBIT
    }

    Predicting(OnnxNode node) {
        super(node);
    }

    static <F extends Predicting> Operator<F> regressor(Section<F> table, String name, Function<F, Tensor> mapping) {
        return table.add(ML + name, 1, mapping)
                .takes(NUMBER)
                .choice(TRANSFORM, Stream.of(Transform.values()).map(Enum::name).toArray(String[]::new))
                .gives(_ -> DataType.FLOAT32);
    }

    static <F extends Predicting> Operator<F> classifier(Section<F> table, String name, Function<F, Tensor> mapping) {
        return regressor(table, name, mapping)
                .reads(LABELS)
                .gives(node -> node.labels().type())
                .outputs(2);
    }

    /** Returns the input as {@code [rows, features]}. A vector is one row. */
    Tensor rows(ElementType type) {
        require(input(0).rank() == 1 || input(0).rank() == 2, "it takes rows of features, not " + input(0));
        return convert(input(0).rank() == 1 ? input(0).unsqueeze(0) : input(0), type);
    }

    /** Returns a list of numbers as a matrix of so many rows. */
    Tensor matrix(String attribute, long rows) {
        float[] values = reals(attribute);
        boolean fits = rows > 0 && values.length > 0 && values.length % rows == 0;
        require(fits, "its " + values.length + " " + attribute + " do not make " + rows + " rows");
        return Tensor.wrap(values, rows, values.length / rows);
    }

    /** Returns a list of so many numbers, or zeros if there is none. */
    Tensor vector(String attribute, long length) {
        float[] values = reals(attribute);
        require(values.length == 0 || values.length == length, "it must have " + length + " " + attribute);
        return values.length == 0 ? scalar(0).broadcastTo(length) : Tensor.wrap(values, length);
    }

    OnnxValue labels() {
        List<OnnxValue> given = Stream.of(LABELS)
                .filter(this::has)
                .map(this::attribute)
                .filter(list -> list.tensor().size() > 0)
                .toList();
        require(given.size() == 1 && given.getFirst().tensor().rank() == 1, "it must have one list of class labels");
        return given.getFirst();
    }

    int classes() {
        return (int) labels().tensor().size();
    }

    /** Gives the scores as the second output, and returns the labels of the winners. */
    Tensor classified(Tensor winners, Tensor scores) {
        give(1, DataType.FLOAT32, scores);
        return ops.gather(labels().tensor(), winners, 0);
    }

    Tensor classified(Tensor scores) {
        return classified(ops.argmax(scores, 1), transformed(scores));
    }

    Transform transform() {
        return Transform.valueOf(choice(TRANSFORM));
    }

    /** Makes the scores of two classes of the second's, which is a probability or a margin. Before a logistic it is always a margin. */
    Tensor paired(Tensor score, boolean probability) {
        boolean complement = probability && transform() != Transform.LOGISTIC;
        Tensor both = map(
                score,
                ops.arange(Dim.of(2)),
                (s, second) -> select(second, s, complement ? s.neg().add(1) : s.neg()));
        return transform() == Transform.LOGISTIC || transform() == Transform.PROBIT ? transformed(both) : both;
    }

    Tensor transformed(Tensor scores) {
        return transformed(scores, transform());
    }

    Tensor transformed(Tensor scores, Transform transform) {
        return switch (transform) {
            case NONE -> scores;
            case LOGISTIC ->
                byWidth(
                        scores,
                        Ops::sigmoid,
                        x -> Expr.of(1.0).div(Functions.exp(x.neg()).add(1)));
            case SOFTMAX -> softmax(scores, -1);
            case SOFTMAX_ZERO -> softmax(scores, 1e-7);
            case PROBIT -> map(scores, Predicting::probit);
        };
    }

    /** Scores that are no larger than {@code negligible} get no share. For a few classes, these ops take half the time of the library's softmax. */
    private Tensor softmax(Tensor scores, double negligible) {
        Tensor shares = map(
                scores,
                ops.max(scores, true, 1),
                (x, top) -> select(x.abs().le(negligible), 0, Functions.exp(x.sub(top))));
        return ops.divide(shares, ops.sum(shares, true, 1));
    }

    /** ONNX's reference and ONNX Runtime both invert erf by Winitzki's approximation. */
    private static Expr probit(Expr p) {
        double a = 0.147;
        Expr x = p.mul(2).sub(1);
        Expr log = Functions.log(x.neg().add(1).mul(x.add(1)));
        Expr middle = log.mul(0.5).add(2 / (Math.PI * a));
        Expr size = middle.mul(middle).sub(log.div(a)).sqrt().sub(middle).mul(2).sqrt();
        return select(x.lt(0), size.neg(), size);
    }
}
