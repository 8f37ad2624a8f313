package dev.isomer.tensor.quantized;

import static dev.isomer.tensor.quantized.CodeLayout.ONES;
import static dev.isomer.tensor.quantized.CodeLayout.STEP;

import dev.isomer.compiler.ElementType;
import dev.isomer.compiler.Expr;
import dev.isomer.tensor.WeightFormat;
import java.util.Collection;
import java.util.EnumMap;
import java.util.Map;
import java.util.Objects;
import java.util.OptionalInt;
import java.util.concurrent.ConcurrentHashMap;
import java.util.stream.IntStream;
import org.jspecify.annotations.Nullable;

/**
 * A quantized format: the planes that its blocks are packed into, and how they are read. The weight of a code is {@code scale ×
 * subScale × (code − zero) + offset × subOffset}, without the <em>factors</em> that the format lacks. The offset is subtracted where
 * there are sub-offsets. A factor goes by the name of the plane that usually holds it.
 *
 * <p>{@link Encodings} describes each format with the methods that return {@code this}. It does not change after that.
 */
final class BlockEncoding {
    private static final Map<WeightFormat, BlockEncoding> KNOWN = new ConcurrentHashMap<>();

    /** Gives a factor by its number in the block, from what the planes hold. */
    interface Factor {
        Expr at(Planes.Reader w, Expr number);
    }

    private final int length;
    private final CodeLayout codes;
    private final Map<Plane, PlaneSpec> planes = new EnumMap<>(Plane.class);
    private final Map<Plane, Factor> factors = new EnumMap<>(Plane.class);
    private int zero;
    private int largest;
    private byte @Nullable [] table;
    private int subLength;
    private OptionalInt lift = OptionalInt.empty();
    private boolean roundsFirst;

    BlockEncoding(WeightFormat format, CodeLayout codes) {
        this.length = format.blockLength();
        this.codes = codes;
        this.largest = (1 << codes.bits()) - 1;
        codes.planes(length / STEP).forEach(spec -> planes.put(spec.plane(), spec));
    }

    static BlockEncoding of(WeightFormat format) {
        return KNOWN.computeIfAbsent(format, Encodings::of);
    }

    /** Sets the code that stands for 0, which is a power of two. */
    BlockEncoding zero(int code) {
        zero = code;
        return this;
    }

    /** Makes the stored codes, of four bits, stand for these sixteen integers. They are read as those, plus a zero. */
    BlockEncoding values(int... values) {
        zero = Integer.highestOneBit(-2 * IntStream.of(values).min().orElseThrow() - 1);
        largest = IntStream.of(values).max().orElseThrow() + zero;
        byte[] raised = new byte[values.length];
        for (int code = 0; code < raised.length; code++) {
            raised[code] = (byte) (values[code] + zero);
        }
        table = raised;
        return this;
    }

    /** Takes the scale from the f16 at a byte. */
    BlockEncoding scaleAt(int at) {
        return store(Plane.SCALES, ElementType.F16, 1, (block, _) -> block.half(at));
    }

    /** Takes the offset from the f16 at a byte. */
    BlockEncoding offsetAt(int at) {
        return store(Plane.OFFSETS, ElementType.F16, 1, (block, _) -> block.half(at));
    }

    /** Sets the codes that share a sub-scale: 16 or 32. */
    BlockEncoding subBlocks(int codes) {
        subLength = codes;
        return this;
    }

    /** Keeps so many items of a block in a plane. They are the factor of that name, unless {@link #read} says otherwise. */
    BlockEncoding store(Plane plane, ElementType type, int items, PlaneSpec.Items content) {
        planes.put(plane, PlaneSpec.of(plane, type, items, 1, content));
        return read(plane, (w, number) -> w.stored(plane, number));
    }

    /** Says how a factor follows from the planes. */
    BlockEncoding read(Plane name, Factor factor) {
        factors.put(name, factor);
        return this;
    }

    /** Promises that {@code subScale × (code − zero) + lift} is always from 0 to 255, so that a product can scale the codes beforehand. */
    BlockEncoding scaledCodesFitBytes(int lift) {
        this.lift = OptionalInt.of(lift);
        return this;
    }

    /** Makes a block's dot product a float before the share of the zero is taken off, which may round it twice. */
    BlockEncoding roundsBeforeCentring() {
        roundsFirst = true;
        return this;
    }

    CodeLayout codes() {
        return codes;
    }

    /** Returns its interleaved planes, in the order of their kinds. */
    Collection<PlaneSpec> planes() {
        return planes.values();
    }

    PlaneSpec plane(Plane plane) {
        return Objects.requireNonNull(planes.get(plane));
    }

    Factor factor(Plane name) {
        return Objects.requireNonNull(factors.get(name));
    }

    /** Returns how many of a factor a block has. */
    int count(Plane name) {
        return name == Plane.SUB_SCALES || name == Plane.SUB_OFFSETS ? length / subLength : 1;
    }

    boolean hasOffsets() {
        return factors.containsKey(Plane.OFFSETS);
    }

    int zero() {
        return zero;
    }

    /** Returns the largest code. */
    int largest() {
        return largest;
    }

    /** Returns the codes that share a sub-scale, or 0. */
    int subLength() {
        return subLength;
    }

    /** Returns whether a block's product is one exact integer, the zero taken off, times its scales. */
    boolean centresExactly() {
        return !hasOffsets() && !roundsFirst;
    }

    /** Returns whether a code can have its top bit set. */
    boolean fillsBytes() {
        return largest > Byte.MAX_VALUE;
    }

    /** Returns whether masks and shifts are all that its codes take: they need no table and no grid. */
    boolean masksCodes() {
        return table == null && !(codes instanceof GridCodes);
    }

    boolean looksUp() {
        return table != null;
    }

    /** Returns a word of its layout as the codes that are multiplied. */
    Expr lookedUp(Expr word) {
        return table == null ? word : Expr.lookUpBytes(table, word);
    }

    /** Returns what {@link #scaledCodesFitBytes} was given, if anything. */
    OptionalInt lift() {
        return lift;
    }

    /** Returns {@code subScale × (code − zero) + lift} for each code of a word. As each fits its byte, the carries cancel. */
    Expr scaled(Expr word, Expr subScale) {
        return word.sub(zero * ONES).mul(subScale).add(lift.orElseThrow() * ONES);
    }
}
