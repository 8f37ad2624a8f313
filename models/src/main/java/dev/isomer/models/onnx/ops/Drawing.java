package dev.isomer.models.onnx.ops;

import static dev.isomer.compiler.Expr.select;

import dev.isomer.compiler.Algorithm;
import dev.isomer.compiler.Axis;
import dev.isomer.compiler.Expr;
import dev.isomer.compiler.Functions;
import dev.isomer.compiler.Input;
import dev.isomer.compiler.Range;
import dev.isomer.compiler.Stage;
import dev.isomer.formats.onnx.DataType;
import dev.isomer.tensor.Dim;
import dev.isomer.tensor.Tensor;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.function.BinaryOperator;
import java.util.function.Function;
import java.util.stream.IntStream;

/**
 * The random ops. An element is a function of its place, of its node, and of a key that {@link Seeding} makes the node's last input. A
 * node is known by its attribute {@code seed}, or else by its output's name.
 */
final class Drawing extends OnnxNode {
    static final Set<String> OPS = Set.of(
            "RandomUniform", "RandomUniformLike", "RandomNormal", "RandomNormalLike", "Bernoulli", "Multinomial");

    /** The multiplier of Knuth's linear congruential generator. */
    static final long MULTIPLIER = 6364136223846793005L;

    Drawing(OnnxNode node) {
        super(node);
    }

    static void define(Section<Drawing> table) {
        add(table, "RandomUniform", 1, node -> node.uniform(node.declared()))
                .takes(INDEX)
                .reads("low", "high", "shape");
        add(table, "RandomNormal", 1, node -> node.normal(node.declared()))
                .takes(INDEX)
                .reads("mean", "scale", "shape");
        add(table, "RandomUniformLike", 1, node -> node.uniform(node.input(0).dims()))
                .takes(ANY.unread(), INDEX)
                .reads("low", "high");
        add(table, "RandomNormalLike", 1, node -> node.normal(node.input(0).dims()))
                .takes(ANY.unread(), INDEX)
                .reads("mean", "scale");
        add(table, "Bernoulli", 15, Drawing::bernoulli).takes(ANY_FLOAT, INDEX);
        add(table, "Multinomial", 7, Drawing::multinomial).takes(FLOAT, INDEX).reads("sample_size");
    }

    private static Operator<Drawing> add(Section<Drawing> table, String name, int since, Function<Drawing, Tensor> op) {
        return table.add(name, since, op).reads("dtype", "seed").gives(Drawing::outputType);
    }

    private DataType outputType() {
        return switch (proto.op()) {
            case "Multinomial" -> outputType(DataType.INT32, INDEX);
            case "Bernoulli" -> outputType(type(0), ANY.except(type -> type.isNarrow() || type == DataType.STRING));
            case "RandomUniform", "RandomNormal" -> outputType(DataType.FLOAT32, ANY_FLOAT);
            default -> outputType(type(0), ANY_FLOAT);
        };
    }

    private DataType outputType(DataType otherwise, InputRule allowed) {
        DataType type = has("dtype") ? type("dtype") : otherwise;
        require(allowed.admits().test(type, type), "it cannot give " + type);
        return type;
    }

    private List<Dim> declared() {
        require(has("shape"), "its attribute shape is missing");
        return IntStream.of(integers("shape")).mapToObj(Dim::of).toList();
    }

    /** Returns 64 bits that follow from the key and the node, by the finalizer of SplitMix64. */
    private Tensor stream() {
        long node = has("seed")
                ? Float.floatToIntBits(real("seed", 0))
                : proto.output(0).chars().asLongStream().reduce(0, (hash, letter) -> (hash + letter) * MULTIPLIER);
        return map(
                single(values.size() - 1),
                Tensor.wrap(new long[] {node}),
                (key, own) -> mixed(mixed(key.toLong()).add(own)));
    }

    private static Expr mixed(Expr bits) {
        Expr once = bits.xor(bits.shiftRightUnsigned(30)).mul(0xbf58476d1ce4e5b9L);
        Expr twice = once.xor(once.shiftRightUnsigned(27)).mul(0x94d049bb133111ebL);
        return twice.xor(twice.shiftRightUnsigned(31));
    }

    /** Returns a function of two independent numbers from [0, 1) at each place. */
    private Tensor drawn(List<Dim> shape, BinaryOperator<Expr> function) {
        Tensor places = ops.arange(shape.stream().reduce(ONE, Dim::times));
        return reshape(
                map(places, stream(), (place, stream) -> {
                    Expr index = place.add(stream.shiftRight(Integer.SIZE).toInt());
                    return function.apply(
                            Functions.random(stream.toInt(), index),
                            Functions.random(stream.toInt().xor(-1), index));
                }),
                shape);
    }

    private Tensor uniform(List<Dim> shape) {
        float low = real("low", 0);
        float high = real("high", 1);
        return drawn(shape, (u, _) -> Expr.fma(u, high - low, low).min(high > low ? Math.nextDown(high) : low));
    }

    /** By Box and Muller's transform. */
    private Tensor normal(List<Dim> shape) {
        return drawn(shape, (u, v) -> {
            Expr radius = Functions.log(u.neg().add(1)).mul(-2).sqrt();
            return Expr.fma(radius.mul(Functions.cos(v.mul(2 * Math.PI))), real("scale", 1), real("mean", 0));
        });
    }

    private Tensor bernoulli() {
        return map(
                drawn(input(0).dims(), (u, _) -> u),
                input(0),
                (u, p) -> u.to(p.type()).lt(p));
    }

    private Tensor multinomial() {
        Tensor logits = input(0);
        require(logits.rank() == 2 && ONE.isAtMost(logits.dim(1)), "it takes logits [batch, classes], not " + logits);
        List<Dim> shape = List.of(logits.dim(0), Dim.of(integer("sample_size", 1)));
        Tensor draws = drawn(shape, (u, v) -> u.toDouble().add(v.toDouble().mul(0x1p-24)));
        return applied(search(), Map.of("shares", ops.softmax(logits), "draws", draws))
                .getFirst();
    }

    /** Finds by bisection the first class whose running share passes a draw. */
    private static Algorithm search() {
        Axis row = Axis.dynamic("row");
        Axis c = Axis.dynamic("c");
        Axis sample = Axis.dynamic("sample");
        Axis step = Axis.of("step", Integer.SIZE - 1);
        Expr share = Input.f32("shares", row, c).at(row, c).toDouble();
        Stage running = Stage.of("running", List.of(row, c), Range.of(c).scan(0.0, sum -> sum.add(share)));
        Expr draw = Input.f64("draws", row, sample)
                .at(row, sample)
                .mul(running.at(row, c.extent().sub(1)));
        return Algorithm.of("classes", List.of(row, sample), Range.of(step).fold(0, passed -> {
            Expr more = passed.add(Expr.of(1 << (Integer.SIZE - 2)).shiftRight(step));
            return select(
                    more.lt(c.extent()).and(running.clampedAt(row, more.sub(1)).le(draw)), more, passed);
        }));
    }
}
