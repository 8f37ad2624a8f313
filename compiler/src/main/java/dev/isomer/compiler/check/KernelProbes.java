package dev.isomer.compiler.check;

import static dev.isomer.compiler.Expr.fma;

import dev.isomer.compiler.Algorithm;
import dev.isomer.compiler.Axis;
import dev.isomer.compiler.ElementType;
import dev.isomer.compiler.Expr;
import dev.isomer.compiler.Input;
import dev.isomer.compiler.Range;
import dev.isomer.compiler.ScalarType;
import dev.isomer.compiler.Stage;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.SplittableRandom;
import java.util.stream.IntStream;
import java.util.stream.Stream;

/** The probes of loads, stores and register tiles. Each takes the extent of its vectors' axis. */
final class KernelProbes {
    /** Its square is a little above halfway between two f16 values. Rounded to f32 first, it is exactly halfway. */
    private static final float ROOT_OF_A_TIE = 1 + 0x1p-12f;

    private static final List<ElementType> NARROW = Arrays.stream(ElementType.values())
            .filter(type -> type.bytes() < Integer.BYTES)
            .toList();

    private KernelProbes() {}

    static Stream<Probe> all(int extent) {
        Axis i = Axis.of("i", extent);
        return Stream.of(loads(i, extent), stores(i), floatProduct(i), byteProducts(i));
    }

    private static long integer(String input, int index) {
        return new SplittableRandom(((long) input.hashCode() << Integer.SIZE) + index).nextInt();
    }

    /** Returns a float of either sign, from among f16's subnormals to past its largest. */
    private static long real(String input, int index) {
        int bits = (int) integer(input, index);
        return Float.floatToIntBits(Math.scalb((float) bits, Math.floorMod(bits, 40) - 52));
    }

    private static Probe loads(Axis i, int extent) {
        List<Expr> loaded = new ArrayList<>();
        NARROW.forEach(
                type -> loaded.add(Input.of(type.name(), type, List.of(i)).at(i)));
        Input words = Input.i32("words", Axis.of("word", 2L * extent));
        loaded.add(words.at(i.mul(2)));
        loaded.add(words.clampedAt(i.sub(1)));
        loaded.add(words.at(words.at(i).mod(2 * extent)));
        Stage y = Stage.of("y", List.of(i), PrimitiveProbes.hash(ScalarType.I32, loaded));
        return new Probe(
                "loads",
                Algorithm.of("check", y),
                (input, index) -> input.contains("F16") ? real(input, index) : integer(input, index));
    }

    /** Some GPU compilers fuse a product with its store to f16, which then rounds once where the rules round twice. */
    private static Probe stores(Axis i) {
        Expr x = Input.f32("x", i).at(i);
        Expr n = Input.i32("n", i).at(i);
        Stage[] outputs = {
            Stage.of("half", List.of(i), x.mul(x)).storedAs(ElementType.F16),
            Stage.of("brain", List.of(i), x).storedAs(ElementType.BF16),
            Stage.of("shorts", List.of(i), n).storedAs(ElementType.I16),
            Stage.of("bytes", List.of(i), n).storedAs(ElementType.U8)
        };
        return new Probe(
                "narrowing stores",
                Algorithm.of("check", outputs),
                (input, index) -> index % 7 == 0 ? Float.floatToIntBits(ROOT_OF_A_TIE) : real(input, index));
    }

    /** The right operand lies along the sum, so it is transposed on its way to the vectors. */
    private static Probe floatProduct(Axis n) {
        Axis m = Axis.of("m", 7);
        Axis k = Axis.of("k", 17);
        Expr a = Input.f32("a", m, k).at(m, k);
        Expr b = Input.f32("b", n, k).at(n, k);
        Stage y = Stage.of("y", List.of(m, n), Range.of(k).fold(0f, sum -> fma(a, b, sum)));
        return new Probe("a product of floats", Algorithm.of("check", y), KernelProbes::real);
    }

    /** Small codes, whole bytes, signed bytes and a table each take other instructions. */
    private static Probe byteProducts(Axis n) {
        Axis m = Axis.of("m", 2);
        Axis k = Axis.of("k", 3);
        Axis word = Axis.of("word", 4);
        Input weights = Input.i32("w", k, word, n);
        Input rows = Input.i32("x", m, k, word);
        List<Expr> w = IntStream.range(0, 4)
                .mapToObj(at -> weights.at(k, Expr.of(at), n))
                .toList();
        List<Expr> x =
                IntStream.range(0, 4).mapToObj(at -> rows.at(m, k, Expr.of(at))).toList();
        List<Expr> small = w.stream().map(bytes -> bytes.and(0x0f0f0f0f)).toList();
        byte[] table = new byte[16];
        new SplittableRandom(0).nextBytes(table);
        List<Expr> looked =
                w.stream().map(bytes -> Expr.lookUpBytes(table, bytes)).toList();
        Expr dots = Expr.dotBytes(small, x, 3).add(Expr.dotBytes(w, x, 5)).add(Expr.dotSignedBytes(looked, x));
        Stage y = Stage.of("y", List.of(m, n), Range.of(k).fold(0, sum -> sum.add(dots)));
        return new Probe("products of bytes", Algorithm.of("check", y), KernelProbes::integer);
    }
}
