package dev.isomer.models.onnx.ops;

import dev.isomer.compiler.ScalarType;
import dev.isomer.formats.onnx.DataType;
import dev.isomer.tensor.Dim;
import dev.isomer.tensor.PadMode;
import dev.isomer.tensor.Tensor;
import java.math.BigInteger;
import java.util.List;
import java.util.stream.LongStream;
import java.util.stream.Stream;

/** The operators {@code Pack} and {@code Unpack}. Codes are the digits of groups, whose bits run on from one word to the next. */
final class Bitstreams extends OnnxNode {
    Bitstreams(OnnxNode node) {
        super(node);
    }

    static void define(Section<Bitstreams> table) {
        String[] layout = {"axis", "bits", "radix", "group_size"};
        table.add("Pack", 29, Bitstreams::pack)
                .takes(InputRule.of(type -> type == DataType.UINT8))
                .reads(layout)
                .choice("output_type", "2", "12")
                .gives(Bitstreams::word);
        table.add("Unpack", 29, Bitstreams::unpack)
                .takes(InputRule.of(type -> type == DataType.UINT8 || type == DataType.UINT32), SIZES)
                .reads(layout)
                .gives(_ -> DataType.UINT8);
    }

    /** So many codes make a number of so many bits. */
    private record CodeGroup(int radix, int size, int bits) {}

    private DataType word() {
        return has("output_type") ? type("output_type") : DataType.UINT8;
    }

    private CodeGroup group() {
        require(
                has("bits") != has("radix") && has("radix") == has("group_size"),
                "it needs either bits, or radix and group_size");
        int radix = has("bits") ? 1 << Math.clamp(integer("bits"), 0, Byte.SIZE + 1) : integer("radix");
        int size = integer("group_size", 1);
        require(
                radix >= 2 && radix <= 256 && size >= 1 && size < Long.SIZE,
                "it needs codes of 1 to 8 bits, in groups of 1 to 63");
        BigInteger numbers = BigInteger.valueOf(radix).pow(size);
        require(numbers.bitLength() < Long.SIZE, "its groups do not fit in an int64");
        return new CodeGroup(radix, size, numbers.subtract(BigInteger.ONE).bitLength());
    }

    private Tensor pack() {
        CodeGroup group = group();
        Tensor groups = numbers(input(0).transpose(axis(-1), -1), group.radix, group.size);
        return numbers(digits(groups, 2, group.bits), 2, word().bits()).transpose(axis(-1), -1);
    }

    private Tensor unpack() {
        CodeGroup group = group();
        var _ = single(1);
        Dim count = value(1).dims().getFirst();
        Tensor words = map(input(0).transpose(axis(-1), -1), word -> Unsigned.widened(word, ScalarType.I64));
        Tensor groups = numbers(digits(words, 2, type(0).bits()), 2, group.bits);
        return digits(groups, group.radix, group.size).slice(-1, ZERO, count).transpose(axis(-1), -1);
    }

    private static Tensor powers(int radix, int count) {
        return Tensor.wrap(
                LongStream.iterate(1, power -> power * radix).limit(count).toArray(), count);
    }

    private Tensor withRows(Tensor x, int replaced, Dim... extents) {
        return reshape(
                x,
                Stream.concat(x.dims().stream().limit(x.rank() - replaced), Stream.of(extents))
                        .toList());
    }

    /** Reads each row as numbers of so many digits, the least first. Zeros fill the last. */
    private Tensor numbers(Tensor digits, int radix, int each) {
        Dim count = digits.dim(-1).plus(each - 1L).div(each);
        Tensor filled =
                ops.pad(digits, List.of(ZERO), List.of(count.times(each).minus(digits.dim(-1))), PadMode.CONSTANT);
        return ops.matmul(withRows(filled, 1, count, Dim.of(each)), powers(radix, each));
    }

    private Tensor digits(Tensor numbers, int radix, int each) {
        Tensor digits = map(
                numbers.unsqueeze(-1),
                powers(radix, each),
                (number, power) -> number.div(power).mod(radix).toInt());
        return withRows(digits, 2, numbers.dim(-1).times(each));
    }
}
