package dev.isomer.models.onnx.ops;

import static dev.isomer.compiler.Expr.select;
import static dev.isomer.models.onnx.ops.Predicting.ML;

import dev.isomer.compiler.ElementType;
import dev.isomer.compiler.Expr;
import dev.isomer.formats.onnx.DataType;
import dev.isomer.tensor.Dim;
import dev.isomer.tensor.Tensor;
import java.util.ArrayList;
import java.util.List;

/** The steps that {@code ai.onnx.ml} has before and after a model. */
final class Preprocessing extends OnnxNode {
    Preprocessing(OnnxNode node) {
        super(node);
    }

    static void define(Section<Preprocessing> table) {
        table.add(ML + "Scaler", 1, Preprocessing::scale)
                .takes(NUMBER)
                .reads("offset", "scale")
                .gives(_ -> DataType.FLOAT32);
        table.add(ML + "Normalizer", 1, Preprocessing::normalize)
                .takes(NUMBER)
                .choice("norm", "MAX", "L1", "L2")
                .gives(_ -> DataType.FLOAT32);
        table.add(ML + "Imputer", 1, Preprocessing::impute)
                .takes(NUMBER)
                .reads("imputed_value_floats", "imputed_value_int64s", "replaced_value_float", "replaced_value_int64");
        table.add(ML + "Binarizer", 1, Preprocessing::binarize).takes(NUMBER).reads("threshold");
        table.add(ML + "ArrayFeatureExtractor", 1, Preprocessing::extract)
                .takes(ANY, INDEX)
                .takesStrings();
        table.add(ML + "FeatureVectorizer", 1, Preprocessing::vectorize)
                .takes(NUMBER, NUMBER.repeated())
                .reads("inputdimensions")
                .gives(_ -> DataType.FLOAT32);
    }

    /** Returns a list that has one number, or one for each feature. */
    private Tensor byFeature(String name) {
        Tensor list = attribute(name).tensor();
        return list.size() == 1 ? list.reshape() : along(list, input(0), Math.min(1, dimension(-1, input(0).rank())));
    }

    private Tensor scale() {
        Tensor x = input(0).type() == ElementType.F64 ? input(0) : convert(input(0), ElementType.F32);
        Tensor offset = has("offset") ? byFeature("offset") : scalar(0);
        Tensor scale = has("scale") ? byFeature("scale") : scalar(1);
        return map(
                List.of(x, offset, scale),
                v -> v.get(0).sub(like(v.get(1), v.get(0))).mul(like(v.get(2), v.get(0))));
    }

    private static Expr like(Expr value, Expr other) {
        return value.to(other.type());
    }

    private Tensor normalize() {
        Tensor x = convert(input(0), ElementType.F32);
        Tensor norm = switch (choice("norm")) {
            case "L1" -> Reducing.L1.of(ops, x, true, -1);
            case "L2" -> Reducing.L2.of(ops, x, true, -1);
            default -> ops.max(x, true, -1);
        };
        return map(x, norm, (v, size) -> select(size.eq(0), v, v.div(size)));
    }

    private Tensor impute() {
        String kind = type(0).isFloat() ? "float" : "int64";
        Tensor replaced = has("replaced_value_" + kind)
                ? attribute("replaced_value_" + kind).tensor()
                : scalar(0);
        return map(List.of(input(0), replaced, byFeature("imputed_value_" + kind + "s")), v -> {
            Expr x = v.get(0);
            Expr missing = like(v.get(1), x);
            return select(x.eq(missing).or(x.ne(x).and(missing.ne(missing))), like(v.get(2), x), x);
        });
    }

    private Tensor binarize() {
        float threshold = real("threshold", 0);
        return map(input(0), x -> like((x.isFloat() ? x : x.toDouble()).gt(threshold), x));
    }

    /** A vector gives one row. */
    private Tensor extract() {
        Tensor x = input(0).rank() == 1 ? input(0).unsqueeze(0) : input(0);
        return ops.gather(x, flat(input(1)), -1);
    }

    /** Each input is cut or padded to its stated width. */
    private Tensor vectorize() {
        int[] widths = integers("inputdimensions");
        require(widths.length == inputs().size(), "its inputdimensions do not fit its inputs");
        List<Tensor> columns = new ArrayList<>();
        for (Tensor given : inputs()) {
            Tensor x = matrix(convert(given, ElementType.F32), given.rank() < 2 ? 0 : 1);
            Dim width = Dim.of(widths[columns.size()]);
            columns.add(
                    width.isAtMost(x.dim(1))
                            ? x.slice(1, ZERO, width)
                            : ops.pad(x, List.of(ZERO), List.of(width.minus(x.dim(1))), scalar(0)));
        }
        return ops.concat(columns, 1);
    }
}
