package dev.isomer.tensor.ops;

import static dev.isomer.tensor.engine.View.invalid;
import static dev.isomer.tensor.ops.Shapes.append;
import static dev.isomer.tensor.ops.Shapes.index;

import dev.isomer.compiler.Algorithm;
import dev.isomer.compiler.Axis;
import dev.isomer.compiler.ElementType;
import dev.isomer.compiler.Expr;
import dev.isomer.compiler.Stage;
import dev.isomer.tensor.engine.Contents;
import dev.isomer.tensor.engine.PackedWeights;
import dev.isomer.tensor.engine.View;
import java.util.List;
import java.util.Map;
import java.util.Objects;

/** A look-up of rows, in a plain table or in packed weights, whose last panel ends in {@code padding} rows. */
public record Embedding(Layout table, boolean packed, Layout ids, long padding) implements Recipe {
    public static Call call(Site site, View table, View ids) {
        Shapes.requireFloats("embedding", table);
        if (table.rank() != 2) {
            throw invalid("embedding takes a table [rows, dim], but got " + table);
        }
        return call(site, table, false, table.shape(0), ids);
    }

    public static Call call(Site site, PackedWeights table, View ids) {
        return call(site, table.panels(), true, table.outputs(), ids);
    }

    private static Call call(Site site, View table, boolean packed, long rows, View ids) {
        requireIntegers(ids);
        View y = site.result(ElementType.F32, append(ids.shape(), table.shape(1)), false);
        Embedding recipe = new Embedding(
                Layout.of(table),
                packed,
                Layout.of(ids),
                packed ? Math.floorMod(-rows, Linear.panel(table.type())) : 0);
        return new Call(recipe, Map.of("w", table, "ids", ids, "y", y), Map.of(), y);
    }

    public static void requireIntegers(View ids) {
        Shapes.requireNarrow("embedding", ids);
        if (ids.type().isFloat()) {
            throw invalid("embedding takes integer ids, not " + ids);
        }
    }

    @Override
    public List<String> checked() {
        return List.of("ids");
    }

    @Override
    public Runnable check(Map<String, View> operands) {
        long rows = Objects.requireNonNull(operands.get("w")).shape(0) * (packed ? Linear.panel(table.type()) : 1)
                - padding;
        return idCheck(Objects.requireNonNull(operands.get("ids")), rows);
    }

    /** Returns what refuses an id that names none of so many rows. */
    public static Runnable idCheck(View ids, long rows) {
        return Contents.visitor(ids, id -> {
            if (id < 0 || id >= rows) {
                throw invalid("embedding got the id " + id + ", but the table has " + rows + " rows");
            }
        });
    }

    @Override
    public Algorithm algorithm() {
        List<Axis> tokens = Shapes.dynamicAxes(ids.strides().size());
        Axis rows = Axis.dynamic("rows");
        Axis c = Axis.dynamic("c");
        Expr id = ids.input("ids", tokens).at(index(tokens));
        Expr value = packed
                ? Linear.weight(Linear.panels(table.type(), rows, c), id, c)
                : table.input("w", List.of(rows, c)).at(id, c);
        return Algorithm.of("embedding", Stage.of("y", append(tokens, c), value));
    }
}
