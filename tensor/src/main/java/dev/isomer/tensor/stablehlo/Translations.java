package dev.isomer.tensor.stablehlo;

import dev.isomer.compiler.ElementType;
import dev.isomer.tensor.Attention;
import java.util.Map;
import java.util.function.Function;

/** Each op in StableHLO's operations. Where those leave a case undefined, the text spells out what the op documents. */
final class Translations {
    /** By the name of the op's method. */
    static final Map<String, Function<Arguments, Value>> TABLE = Map.ofEntries(
            entry("add", in -> in.broadcast(0).add(in.get(1))),
            entry("subtract", in -> in.broadcast(0).subtract(in.get(1))),
            entry("multiply", in -> in.broadcast(0).multiply(in.get(1))),
            entry("divide", in -> divide(in.broadcast(0), in.broadcast(1))),
            entry("minimum", in -> in.broadcast(0).binary("minimum", in.get(1))),
            entry("maximum", in -> in.broadcast(0).binary("maximum", in.get(1))),
            entry("convert", Translations::convert),
            entry("silu", in -> in.get(0).multiply(in.get(0).unary("logistic"))),
            entry("gelu", in -> gelu(in.get(0))),
            entry("geluTanh", in -> geluTanh(in.get(0))),
            entry("matmul", Translations::matmul),
            entry("linear", in -> in.get(0).dot(in.get(1), -1)),
            entry("softmax", in -> softmax(in.get(0))),
            entry("rmsNorm", in -> normalized(in.get(0), in)),
            entry(
                    "layerNorm",
                    in -> normalized(in.get(0).subtract(mean(in.get(0))), in).add(in.get(2))),
            entry("rope", in -> rope(in.get(0), in.get(1), in.get(2))),
            entry("embedding", in -> Arguments.widened(in.stored(1).gather(in.get(0)))),
            entry("convolve", Windows::convolve),
            entry("maxPool", Windows::maxPool),
            entry("averagePool", Windows::averagePool),
            entry("attention", Translations::attention));

    private Translations() {}

    private static Map.Entry<String, Function<Arguments, Value>> entry(String op, Function<Arguments, Value> text) {
        return Map.entry(op, text);
    }

    private static Value divide(Value a, Value b) {
        if (a.isFloat()) {
            return a.divide(b);
        }
        // Division by 0 or by -1 can trap. For both, the product is the quotient.
        Value safe = b.is("NE", 0).binary("and", b.is("NE", -1));
        Value divisor = b.where(safe, 1);
        Value quotient = a.divide(divisor);
        Value rest = a.binary("remainder", divisor);
        Value isFloor =
                rest.is("EQ", 0).binary("or", rest.binary("xor", divisor).is("GE", 0));
        return quotient.where(isFloor, quotient.add(-1)).where(safe, a.multiply(b));
    }

    private static Value convert(Arguments in) {
        ElementType type = in.result().type();
        if (type == in.use().inputs().getFirst().type()) {
            return in.stored(0);
        }
        Value x = in.get(0);
        if (type.isFloat()) {
            return x.convert(ElementType.F32).convert(type);
        } else if (x.isFloat()) {
            Value bounded = x.where(x.is("EQ", x), 0).binary("maximum", x.filled(-0x1p31f));
            Value fits = bounded.is("LT", 0x1p31f);
            x = bounded.where(fits, 0).convert(ElementType.I32).where(fits, Integer.MAX_VALUE);
        }
        if (type == ElementType.I32) {
            return x;
        }
        int values = 1 << (type.bytes() * Byte.SIZE);
        Value mask = x.filled(values - 1);
        boolean signed = type == ElementType.I16 || type == ElementType.I8;
        return (signed ? x.add(values / 2).binary("and", mask).add(-values / 2) : x.binary("and", mask)).convert(type);
    }

    /** StableHLO has no erf. This is formula 7.1.26 of Abramowitz and Stegun, whose error is below 1.5e-7. */
    private static Value gelu(Value x) {
        Value a = x.unary("abs").multiply(Math.sqrt(0.5));
        Value t = x.filled(1).divide(a.multiply(0.3275911).add(1));
        Value series = t.multiply(1.061405429);
        for (double coefficient : new double[] {-1.453152027, 1.421413741, -0.284496736, 0.254829592}) {
            series = series.add(coefficient).multiply(t);
        }
        Value tail = series.multiply(a.multiply(a).unary("negate").unary("exponential"))
                .multiply(0.5);
        return x.multiply(tail.where(x.is("LT", 0), x.filled(1).subtract(tail)));
    }

    private static Value geluTanh(Value x) {
        Value inner = x.multiply(x).multiply(0.044715).multiply(x).add(x).multiply(Math.sqrt(2 / Math.PI));
        return x.multiply(0.5).multiply(inner.unary("tanh").add(1));
    }

    private static Value matmul(Arguments in) {
        Value a = in.get(0);
        Value b = in.get(1);
        if (b.rank() == 2) {
            return a.dot(b, -2);
        }
        long[] left = in.result().shape();
        long[] right = in.result().shape();
        left[left.length - 1] = a.shape(-1);
        right[right.length - 2] = a.shape(-1);
        return a.broadcastTo(left).dot(b.broadcastTo(right), -2);
    }

    private static Value softmax(Value x) {
        Value peak = x.reduce("maximum", Float.NEGATIVE_INFINITY);
        Value weights = x.subtract(peak).unary("exponential");
        return weights.divide(weights.reduce("add", 0)).where(peak.is("NE", Float.NEGATIVE_INFINITY), 0);
    }

    private static Value mean(Value x) {
        Value sum = x.reduce("add", 0);
        return sum.divide(sum.filled(x.shape(-1)));
    }

    private static Value normalized(Value x, Arguments in) {
        Value scale =
                mean(x.multiply(x)).add(in.attribute("epsilon", Float.class)).unary("rsqrt");
        return x.multiply(scale).multiply(in.get(1));
    }

    private static Value rope(Value x, Value cos, Value sin) {
        long pairs = x.shape(-1) / 2;
        Value first = x.slice(0, pairs, 1);
        Value second = x.slice(pairs, pairs, 1);
        return first.multiply(cos)
                .subtract(second.multiply(sin))
                .concatenate(second.multiply(cos).add(first.multiply(sin)));
    }

    private static Value attention(Arguments in) {
        Attention options = in.attribute("options", Attention.class);
        Value q = in.get(0);
        Value k = in.get(1);
        Value v = in.get(2);
        long queries = q.shape(2);
        long keys = k.shape(2);
        float scale = options.scale().orElse((float) (1 / Math.sqrt((double) Math.max(1, q.shape(3)))));
        Value scores = byGroup(q, k, -1).multiply(scale);
        Value visible = null;
        if (options.mask().isPresent()) {
            Value mask = in.get(3);
            visible =
                    mask.is("NE", mask.isFloat() ? Float.NEGATIVE_INFINITY : 0).broadcastTo(scores.shape());
            scores = mask.isFloat() ? scores.add(mask) : scores;
        }
        if (options.causal()) {
            Value last = q.body().iota(0, queries, keys).add(keys - queries);
            Value earlier = q.body().iota(1, queries, keys).is("LE", last).broadcastTo(scores.shape());
            visible = visible == null ? earlier : visible.binary("and", earlier);
        }
        if (visible == null) {
            return byGroup(softmax(scores), v, -2);
        }
        // A weight of 0 does not hide a NaN or an infinity. So those are left out, and counted for the queries that see
        // them.
        Value finite = v.unary("abs").is("LT", Float.POSITIVE_INFINITY);
        Value seen =
                byGroup(visible.convert(ElementType.F32), finite.unary("not").convert(ElementType.F32), -2);
        return byGroup(softmax(scores.where(visible, Float.NEGATIVE_INFINITY)), v.where(finite, 0), -2)
                .where(seen.is("EQ", 0), Float.NaN);
    }

    /** Multiplies each head's rows by its KV head's matrix. The heads of a group are neighbours, so their rows are. */
    private static Value byGroup(Value rows, Value shared, int contracted) {
        long kvHeads = shared.shape(1);
        Value product = rows.reshape(rows.shape(0), kvHeads, rows.shape(1) / kvHeads * rows.shape(2), rows.shape(3))
                .dot(shared, contracted);
        return product.reshape(rows.shapeEnding(1, product.shape(-1)));
    }
}
