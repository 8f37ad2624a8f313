package dev.isomer.cli;

import static org.assertj.core.api.Assertions.assertThat;

import dev.isomer.compiler.ElementType;
import dev.isomer.formats.npy.NpyBytes;
import dev.isomer.formats.npy.NpyType;
import dev.isomer.tensor.Tensor;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Arrays;
import java.util.stream.LongStream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class NpyTensorTest {
    @TempDir
    Path folder;

    private NpyTensor read(byte[] bytes) throws IOException {
        return NpyTensor.read(Files.write(folder.resolve("a.npy"), bytes));
    }

    private static String values(Tensor tensor) {
        return tensor.type().isFloat() ? Arrays.toString(tensor.toFloatArray()) : Arrays.toString(tensor.toIntArray());
    }

    @ParameterizedTest
    @CsvSource(delimiter = ';', textBlock = """
            <f4; 0000c03f000000c0;                 float32; [1.5, -2.0]
            >f4; 3fc00000c0000000;                 float32; [1.5, -2.0]
            <f2; 003e00c0;                         float16; [1.5, -2.0]
            >f2; 3e00c000;                         float16; [1.5, -2.0]
            <i8; ffffff7f0000000000000080ffffffff; int64;   [2147483647, -2147483648]
            >i8; 0000000000000102fffffffffffffffe; int64;   [258, -2]
            <i4; 02010000feffffff;                 int32;   [258, -2]
            >i4; 00000102fffffffe;                 int32;   [258, -2]
            <i2; 0201feff;                         int16;   [258, -2]
            >u2; 0102fffe;                         uint16;  [258, 65534]
            |i1; 01fe;                             int8;    [1, -2]
            |u1; 01fe;                             uint8;   [1, 254]
            |b1; 00fe;                             bool;    [0, 1]
            """)
    void eachTypeIsReadInEitherByteOrderAndWrittenBack(String descr, String hex, String type, String values)
            throws IOException {
        NpyTensor array = read(NpyBytes.of(descr, false, "(2,)", hex));
        assertThat(array.type()).hasToString(type);
        assertThat(values(array.tensor())).isEqualTo(values);

        Path copy = folder.resolve("copy.npy");
        new NpyTensor(array.type(), array.tensor()).write(copy);
        NpyTensor again = NpyTensor.read(copy);
        assertThat(again.type()).isEqualTo(array.type());
        assertThat(values(again.tensor())).isEqualTo(values);
    }

    @Test
    void inFortranOrderTheFirstIndexRunsFastest() throws IOException {
        Tensor tensor = read(NpyBytes.of("|u1", true, "(2, 3, 2)", "000102030405060708090a0b"))
                .tensor();
        assertThat(tensor.shape()).containsExactly(2, 3, 2);
        assertThat(tensor.toIntArray()).containsExactly(0, 6, 2, 8, 4, 10, 1, 7, 3, 9, 5, 11);
    }

    @Test
    void scalarsAndEmptyArraysKeepTheirShapes() throws IOException {
        Tensor scalar = read(NpyBytes.of("<i2", false, "()", "0500")).tensor();
        assertThat(scalar.shape()).isEmpty();
        assertThat(scalar.toIntArray()).containsExactly(5);
        assertThat(read(NpyBytes.of("<i8", true, "(0, 3)", "")).tensor().shape())
                .containsExactly(0, 3);
    }

    @ParameterizedTest
    @CsvSource(
            delimiter = ';',
            value = {"false; 1", "true; 2"})
    void anInt64KeepsAllItsBits(boolean fortran, int place) throws IOException {
        String hex = "00".repeat(8) + "0000008000000000" + "00".repeat(16);
        Path file = Files.write(folder.resolve("t.npy"), NpyBytes.of("<i8", fortran, "(2, 2)", hex));
        assertThat(NpyTensor.read(file).tensor().toLongArray()[place]).isEqualTo(1L << 31);
    }

    @Test
    void aViewIsWrittenAsNumPyWritesIt() throws IOException {
        Path file = folder.resolve("t.npy");
        new NpyTensor(NpyType.INT64, Tensor.wrap(new long[] {1, -2, 3, 4}, 2, 2).transpose(0, 1)).write(file);
        String header = "%-117s\n".formatted("{'descr': '<i8', 'fortran_order': False, 'shape': (2, 2), }");
        String hex = "0100000000000000" + "0300000000000000" + "feffffffffffffff" + "0400000000000000";
        assertThat(file).hasBinaryContent(NpyBytes.of(1, header, hex));
    }

    @Test
    void anArrayLargerThanTheBufferIsWrittenWhole() {
        Path file = folder.resolve("t.npy");
        long[] values = LongStream.range(-20_000, 20_001).toArray();
        new NpyTensor(NpyType.INT64, Tensor.wrap(values, values.length)).write(file);
        assertThat(NpyTensor.read(file).tensor().toLongArray()).isEqualTo(values);
        new NpyTensor(NpyType.FLOAT32, Tensor.zeros(ElementType.F32)).write(file);
        assertThat(NpyTensor.read(file).tensor().shape()).isEmpty();
    }
}
