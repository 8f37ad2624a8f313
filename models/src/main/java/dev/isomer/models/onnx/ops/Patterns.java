package dev.isomer.models.onnx.ops;

import dev.isomer.compiler.Expr;
import dev.isomer.tensor.Attention;
import dev.isomer.tensor.memory.View;
import dev.isomer.tensor.ops.Formula;
import dev.isomer.tensor.sizes.Shapes;
import java.util.Arrays;
import java.util.List;
import java.util.Optional;
import java.util.function.Predicate;
import java.util.function.Supplier;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * Recognises ops that an exporter has taken apart, at their last node. What the parts traced is dropped if nothing else
 * reads it. A match depends on the graph, its constants and the ranks, and never on the target or on a length.
 */
final class Patterns {
    /** A score that is replaced by a number below this is as good as one that has it added. */
    private static final float MASKING = -1e30f;

    /** The most masks and factors between a product and its softmax. */
    private static final int MOST_STEPS = 4;

    private Patterns() {}

    /** Returns the operand of a commutative node whose other operand passes a test. */
    private static @Nullable Value beside(@Nullable Operation op, Predicate<Value> test) {
        return op == null ? null : test.test(op.value(1)) ? op.value(0) : test.test(op.value(0)) ? op.value(1) : null;
    }

    private static @Nullable Operation from(@Nullable Value value, String op) {
        return value == null ? null : value.from(op);
    }

    private static boolean near(Value value, double number) {
        return Math.abs(value.scalar() / number - 1) < 1e-6;
    }

    private static boolean scalar(Value value) {
        return !Float.isNaN(value.scalar());
    }

    /** Matches the product of x, ½ and 1 + erf(x / √2), in any order. */
    static Optional<View> gelu(Operation op) {
        for (int side = 0; side < 2; side++) {
            Operation inner = op.value(side).from("Mul");
            List<Value> factors =
                    inner == null ? List.of() : List.of(inner.value(0), inner.value(1), op.value(1 - side));
            for (Value factor : factors) {
                Operation erf = from(beside(factor.from("Add"), one -> one.scalar() == 1), "Erf");
                Operation quotient = erf == null ? null : erf.value(0).from("Div");
                Value x = erf == null
                        ? null
                        : quotient != null && near(quotient.value(1), Math.sqrt(2))
                                ? quotient.value(0)
                                : beside(erf.value(0).from("Mul"), root -> near(root, Math.sqrt(0.5)));
                if (x != null
                        && factors.stream().anyMatch(x::same)
                        && factors.stream().anyMatch(half -> half.scalar() == 0.5f)
                        && factors.stream()
                                .allMatch(
                                        any -> any.tensor().rank() <= x.tensor().rank())) {
                    return Optional.of(op.map(Formula.GELU, x.tensor()));
                }
            }
        }
        return Optional.empty();
    }

    /** Returns what a value is the mean of, along the last axis. */
    private static @Nullable Value averaged(@Nullable Value value) {
        Operation mean = from(value, "ReduceMean");
        return mean != null
                        && mean.flag("keepdims", true)
                        && Arrays.equals(
                                Reducing.axes(mean), new int[] {mean.input(0).rank() - 1})
                ? mean.value(0)
                : null;
    }

    /** Returns the x of x − mean(x). */
    private static @Nullable Value centred(@Nullable Value value) {
        Operation difference = from(value, "Sub");
        Value x = difference == null ? null : averaged(difference.value(1));
        return difference != null && x != null && x.same(difference.value(0)) ? x : null;
    }

    private static @Nullable Value squared(@Nullable Value value) {
        Operation power = from(value, "Pow");
        Operation product = from(value, "Mul");
        return power != null && power.value(1).scalar() == 2
                ? power.value(0)
                : product != null && product.value(0).same(product.value(1)) ? product.value(0) : null;
    }

    /** Matches (x − mean) / √(mean((x − mean)²) + ε) × weight + bias. */
    static Optional<View> layerNorm(Operation op) {
        Predicate<Value> vector = value -> value.constant() && value.tensor().rank() == 1;
        Operation scaled = from(beside(op, vector), "Mul");
        Operation quotient = from(beside(scaled, vector), "Div");
        Operation root = quotient == null ? null : quotient.value(1).from("Sqrt");
        Operation sum = root == null ? null : root.value(0).from("Add");
        Value again = centred(squared(averaged(beside(sum, Patterns::scalar))));
        Value x = quotient == null ? null : centred(quotient.value(0));
        if (scaled == null || root == null || sum == null || x == null || again == null || !x.same(again)) {
            return Optional.empty();
        }
        View weight = scaled.input(scaled.value(1).constant() ? 1 : 0);
        View bias = op.input(op.value(1).constant() ? 1 : 0);
        long width = x.tensor().shape(-1);
        if (weight.size() != width
                || bias.size() != width
                || root.input(0).rank() > x.tensor().rank()) {
            return Optional.empty();
        }
        return Optional.of(op.ops()
                .layerNorm(
                        x.tensor(),
                        weight,
                        bias,
                        sum.value(scalar(sum.value(1)) ? 1 : 0).scalar()));
    }

    /** The scores of attention, as far as they have been traced back: {@code product × scale + masks}. */
    private record Scores(Operation product, float scale, List<Supplier<View>> masks) {
        Scores masked(Supplier<View> mask) {
            return new Scores(
                    product,
                    scale,
                    Stream.concat(masks.stream(), Stream.of(mask)).toList());
        }
    }

    private static @Nullable Scores scores(Operation op, Value value, int steps) {
        Operation step = value.origin();
        if (step == null || steps < 0 || value.tensor().rank() != 4) {
            return null;
        }
        return switch (step.name()) {
            case "MatMul" ->
                step.input(0).rank() == 4 && step.input(1).rank() == 4 ? new Scores(step, 1, List.of()) : null;
            case "Mul", "Div" -> {
                int side = step.name().equals("Mul") && scalar(step.value(0)) ? 1 : 0;
                float factor = step.value(1 - side).scalar();
                Scores inner = Float.isNaN(factor) ? null : scores(op, step.value(side), steps - 1);
                yield inner == null || !inner.masks().isEmpty()
                        ? null
                        : new Scores(
                                inner.product(),
                                step.name().equals("Mul") ? inner.scale() * factor : inner.scale() / factor,
                                List.of());
            }
            case "Add" -> {
                Scores left = scores(op, step.value(0), steps - 1);
                Scores inner = left != null ? left : scores(op, step.value(1), steps - 1);
                yield inner == null ? null : inner.masked(() -> step.input(left != null ? 1 : 0));
            }
            case "Where" -> {
                float fill = step.value(1).scalar();
                Scores inner = fill < MASKING ? scores(op, step.value(2), steps - 1) : null;
                yield inner == null || !inner.masks().isEmpty()
                        ? null
                        : inner.masked(
                                () -> op.map(step.input(0), hidden -> Expr.select(hidden, Expr.of(fill), Expr.of(0f))));
            }
            default -> null;
        };
    }

    /** Matches softmax(q kᵀ × scale + masks) v, in four dimensions. */
    static Optional<View> attention(Operation op) {
        Value weights = op.value(0);
        // PyTorch replaces the NaNs of a row that sees no key by zeros, which is what the library gives.
        Operation cleaned = weights.from("Where");
        Operation test = cleaned == null ? null : cleaned.value(0).from("IsNaN");
        if (cleaned != null
                && test != null
                && cleaned.value(1).scalar() == 0
                && test.value(0).same(cleaned.value(2))) {
            weights = cleaned.value(2);
        }
        Operation softmax = weights.from("Softmax");
        Scores scores =
                softmax == null || Normalizing.axis(softmax) != 3 || op.input(1).rank() != 4
                        ? null
                        : scores(op, softmax.value(0), MOST_STEPS);
        if (scores == null) {
            return Optional.empty();
        }
        View q = scores.product().input(0);
        View k = scores.product().input(1).transpose(2, 3);
        View v = op.input(1);
        View p = weights.tensor();
        op.require(p.shape(3) == v.shape(2), p + " cannot be multiplied by " + v);
        long[] heads = Broadcasting.shape(List.of(Shapes.leading(p, 2), Shapes.leading(v, 2)));
        Attention plain = Attention.plain().withScale(scores.scale());
        Attention options = scores.masks().stream()
                .map(Supplier::get)
                .reduce((a, b) -> op.map(a, b, Expr::add))
                .map(plain::withMask)
                .orElse(plain);
        return Optional.of(Attending.attend(
                op,
                q.broadcastTo(Shapes.append(heads, p.shape(2), q.shape(3))),
                k.broadcastTo(Shapes.append(heads, p.shape(3), k.shape(3))),
                v.broadcastTo(Shapes.append(heads, v.shape(2), v.shape(3))),
                options));
    }
}
