package dev.isomer.models.onnx.ops;

import static dev.isomer.compiler.Expr.select;
import static dev.isomer.models.onnx.ops.Predicting.ML;

import dev.isomer.compiler.Algorithm;
import dev.isomer.compiler.Axis;
import dev.isomer.compiler.ElementType;
import dev.isomer.compiler.Expr;
import dev.isomer.compiler.Input;
import dev.isomer.compiler.Range;
import dev.isomer.formats.onnx.DataType;
import dev.isomer.tensor.Tensor;
import java.util.List;
import java.util.Map;
import java.util.stream.Stream;

/** The encoders of {@code ai.onnx.ml}, which look each element up in a list of keys. */
final class Categorizing extends OnnxNode {
    private static final List<String> KEYS = List.of("keys_int64s", "keys_floats", "keys_strings", "keys_tensor");
    private static final List<String> VALUES =
            List.of("values_int64s", "values_floats", "values_strings", "values_tensor");
    private static final List<String> CATEGORIES = List.of("cats_int64s", "cats_strings");

    Categorizing(OnnxNode node) {
        super(node);
    }

    static void define(Section<Categorizing> table) {
        table.add(ML + "LabelEncoder", 2, Categorizing::encode)
                .takes(ANY)
                .takesStrings()
                .reads(Stream.concat(KEYS.stream(), VALUES.stream()).toArray(String[]::new))
                .reads("default_float", "default_int64", "default_string", "default_tensor")
                .gives(node -> node.list(VALUES).type());
        table.add(ML + "OneHotEncoder", 1, Categorizing::oneHot)
                .takes(ANY)
                .takesStrings()
                .reads(CATEGORIES.toArray(String[]::new))
                .reads("zeros")
                .gives(_ -> DataType.FLOAT32);
    }

    private OnnxValue list(List<String> names) {
        List<OnnxValue> given = names.stream()
                .filter(this::has)
                .map(this::attribute)
                .filter(list -> list.tensor().size() > 0)
                .toList();
        require(given.size() == 1 && given.getFirst().tensor().rank() == 1, "it must have one of " + names);
        return given.getFirst();
    }

    /** Returns integers that are equal where the numbers are, or are both NaN. */
    private Tensor comparable(Tensor x) {
        return map(x, v -> v.isFloat() ? select(v.eq(v), v.toDouble().add(0.0).toBits(), -1L) : v.toLong());
    }

    /** Returns where each element is among the keys, or their number if it is none. Of equal keys the last counts. */
    private Tensor find(Tensor x, Tensor keys) {
        long count = keys.size();
        Axis i = Axis.dynamic("i");
        Axis key = Axis.of("key", count);
        Input sorted = Input.i64("sorted", key);
        Expr wanted = Input.i64("x", i).at(i);
        Axis round = Axis.of("round", Long.SIZE - Long.numberOfLeadingZeros(count));
        Expr last = Range.of(round).fold(0, at -> {
            Expr next = at.add(Expr.of((int) Long.highestOneBit(count)).shiftRight(round))
                    .min(count - 1);
            return select(sorted.at(next).le(wanted), next, at);
        });
        Expr position =
                select(sorted.at(last).eq(wanted), Input.i32("order", key).at(last), count);
        Tensor order = ops.argsort(comparable(keys), 0);
        Map<String, Tensor> operands = Map.of(
                "x", flat(comparable(x)),
                "sorted", ops.gather(comparable(keys), order, 0),
                "order", order);
        return reshape(
                applied(Algorithm.of("find", List.of(i), position), operands).getFirst(), x.dims());
    }

    private Tensor encode() {
        OnnxValue keys = list(KEYS);
        OnnxValue values = list(VALUES);
        require(keys.type() == type(0), "its keys are " + keys.type() + ", but it is given " + type(0));
        require(keys.tensor().size() == values.tensor().size(), "it must have as many values as keys");
        Tensor found = find(input(0), keys.tensor());
        boolean texts = values.type() == DataType.STRING;
        String own = texts ? "default_string" : values.type().isFloat() ? "default_float" : "default_int64";
        String stated = has("default_tensor") ? "default_tensor" : own;
        if (texts && !has(stated)) {
            return ops.gather(values.tensor(), known(found, keys.tensor()), 0);
        }
        require(
                !has(stated) || texts == (attribute(stated).type() == DataType.STRING),
                "its default is unlike its values");
        Tensor otherwise =
                has(stated) ? attribute(stated).tensor() : scalar(values.type().isFloat() ? -0f : -1);
        Tensor last = convert(otherwise.reshape(1), values.tensor().type());
        return ops.gather(ops.concat(List.of(values.tensor(), last), 0), found, 0);
    }

    private Tensor known(Tensor found, Tensor keys) {
        return ops.checked(
                found, map(found, at -> at.lt(keys.size())), proto + ": it is given a value that it does not list");
    }

    /** Floats are cut to integers first. */
    private Tensor oneHot() {
        OnnxValue categories = list(CATEGORIES);
        boolean alike = (type(0) == DataType.STRING) == (categories.type() == DataType.STRING);
        require(alike, "its categories are " + categories.type() + ", but it is given " + type(0));
        Tensor found = find(convert(input(0), ElementType.I64), categories.tensor());
        return ops.oneHot(
                flag("zeros", true) ? found : known(found, categories.tensor()),
                categories.tensor().dim(0));
    }
}
