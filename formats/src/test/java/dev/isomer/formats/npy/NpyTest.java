package dev.isomer.formats.npy;

import static java.nio.charset.StandardCharsets.ISO_8859_1;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.isomer.runtime.IsomerException;
import java.io.IOException;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.lang.foreign.ValueLayout;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Arrays;
import java.util.HexFormat;
import java.util.stream.IntStream;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

class NpyTest {
    @TempDir
    Path folder;

    @AutoClose
    private final Arena arena = Arena.ofConfined();

    private NpyArray read(byte[] bytes) throws IOException {
        return NpyArray.map(Files.write(folder.resolve("a.npy"), bytes), arena);
    }

    private void isRefused(byte[] bytes, String... words) {
        assertThatThrownBy(() -> read(bytes))
                .isInstanceOf(IsomerException.class)
                .hasMessageContaining("a.npy")
                .hasMessageContainingAll(words);
    }

    @ParameterizedTest
    @ValueSource(ints = {1, 2, 3})
    void aHeaderMayBeSpelledAsAnyPythonSpellsIt(int version) throws IOException {
        String header = "{\"shape\":(1L, 2L),\n \"fortran_order\" : False, \"descr\":\"u1\"}  \n";
        NpyArray array = read(NpyBytes.of(version, header, "0708"));
        assertThat(array.shape()).containsExactly(1L, 2L);
        assertThat(array.data().toArray(ValueLayout.JAVA_BYTE)).containsExactly(7, 8);
    }

    @ParameterizedTest
    @CsvSource(delimiter = ';', quoteCharacter = '`', textBlock = """
            |O;   (1,);                pickled Python objects
            <U2;  (1,);                the type 'U2'
            <f4;  (3,);                cut short: float32 [3] takes 12 bytes, but 8 follow
            <f4;  (1,);                goes on for 4 bytes
            <f4;  (-2,);               not a tuple of extents
            <f4;  (2,,);               not a tuple of extents
            <f4;  [2];                 not a dictionary
            <f4;  (2,), 'more': True;  not a dictionary
            <f4;  (2147483647, 8000);  cut short
            <f4;  (4294967298,);       past the limits
            <f4;  (1,1,1,1,1,1,1,1,2); 8 dimensions
            """)
    void aFileThatCannotBeReadIsRefusedWithTheCause(String descr, String shape, String cause) {
        isRefused(NpyBytes.of(descr, false, shape, "00".repeat(8)), cause);
    }

    @Test
    void otherKindsOfFileAreNamed() {
        isRefused(new byte[0], "is empty");
        isRefused("PK\3\4....".getBytes(ISO_8859_1), "np.savez");
        isRefused(HexFormat.of().parseHex("80049501"), "pickle");
        isRefused("version https://git-lfs.github.com/spec/v1".getBytes(ISO_8859_1), "Git LFS");
        isRefused("1.0,2.0\n".getBytes(ISO_8859_1), "not a .npy file");
        isRefused(NpyBytes.of(4, "{}", ""), "version 4.0");
        isRefused(NpyBytes.of(2, " ".repeat(70_000), ""), "70000 bytes", "65535");
        isRefused(NpyBytes.of(1, "{'descr': [('x', '<f4')], 'fortran_order': False, 'shape': ()}", ""), "structured");
    }

    @Test
    void aFileThatEndsAnywhereIsCutShort() {
        byte[] whole = NpyBytes.of("<f4", false, "(2,)", "00".repeat(8));
        for (int length = 1; length < whole.length; length++) {
            isRefused(Arrays.copyOf(whole, length), "cut short");
        }
    }

    @ParameterizedTest
    @ValueSource(ints = {0, 1, 12_000})
    void aMatrixGrowsByRowsAndIsWholeBetweenThem(int rows) {
        Path file = folder.resolve("rows.npy");
        try (NpyWriter writer = NpyWriter.rows(file, NpyType.INT32, 3)) {
            for (int i = 0; i < 3 * rows; i += 3) {
                writer.add(MemorySegment.ofArray(new int[] {i, i + 1, i + 2}));
            }
            if (rows > 1) {
                assertThat(NpyArray.map(file, arena).shape().getFirst()).isBetween(rows - 65_536L / 12, rows - 1L);
            }
        }
        NpyArray matrix = NpyArray.map(file, arena);
        assertThat(matrix.shape()).containsExactly((long) rows, 3L);
        assertThat(matrix.data().toArray(ValueLayout.JAVA_INT_UNALIGNED))
                .isEqualTo(IntStream.range(0, 3 * rows).toArray());
    }
}
