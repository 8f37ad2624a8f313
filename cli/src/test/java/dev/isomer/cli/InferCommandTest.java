package dev.isomer.cli;

import static org.assertj.core.api.Assertions.assertThat;

import dev.isomer.formats.npy.NpyBytes;
import dev.isomer.formats.onnx.DataType;
import dev.isomer.formats.onnx.OnnxWriter;
import dev.isomer.runtime.json.JsonObject;
import java.io.IOException;
import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.nio.file.Path;
import java.security.MessageDigest;
import java.security.NoSuchAlgorithmException;
import java.util.HexFormat;
import java.util.List;
import java.util.Map;
import org.jspecify.annotations.Nullable;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class InferCommandTest {
    /** 1.5 and -2, then 0.25 and 4, then their sums and whether the first is less. */
    private static final String A = "0000c03f000000c0";

    private static final String B = "0000803e00008040";
    private static final String SUM = "0000e03f00000040";
    private static final String LESS = "0001";

    @TempDir
    Path folder;

    private Path model;
    private String a;
    private String b;

    @BeforeEach
    void writeModel() throws IOException {
        model = sumAndLess();
        a = "--input=a=" + npy("a.npy", "<f4", "(2,)", A);
        b = "--input=b=" + npy("b.npy", "<f4", "(2,)", B);
    }

    private Path sumAndLess() {
        OnnxWriter writer = new OnnxWriter(17);
        String[] both = {writer.input("a", OnnxWriter.FLOAT, "n"), writer.input("b", OnnxWriter.FLOAT, "n")};
        return writer.output("sum", writer.op("Add", both), OnnxWriter.FLOAT, "n")
                .output("less", writer.op("Less", both), OnnxWriter.BOOL, "n")
                .write(folder.resolve("sum.onnx"));
    }

    private Path identity(String input, DataType type) {
        OnnxWriter writer = new OnnxWriter(17);
        return writer.output("y", writer.input(input, type.code(), "n"), type.code(), "n")
                .write(folder.resolve("identity.onnx"));
    }

    private Path npy(String name, String descr, String shape, String hex) throws IOException {
        return Files.write(folder.resolve(name), NpyBytes.of(descr, false, shape, hex));
    }

    private static void assertHolds(Path file, String descr, String shape, String hex) throws IOException {
        byte[] bytes = Files.readAllBytes(file);
        int start = bytes.length - hex.length() / 2;
        assertThat(new String(bytes, 0, start, StandardCharsets.ISO_8859_1))
                .contains("'" + descr + "'", shape)
                .endsWith(" \n");
        assertThat(HexFormat.of().formatHex(bytes, start, bytes.length)).isEqualTo(hex);
    }

    @Test
    void eachOutputIsPrintedWithItsTypeShapeAndValues() {
        Outcome outcome = Outcome.of("infer", model, b, a);
        assertThat(outcome.out().lines()).containsExactly("sum: float32 [2] 1.75 2.0", "less: bool [2] false true");
        assertThat(outcome.err()).isEmpty();
    }

    @Test
    void aSequenceIsGivenAndShownTensorByTensor() {
        OnnxWriter g = new OnnxWriter(17);
        g.node("SequenceInsert", List.of("a", g.scalar(3)), List.of("s"), Map.of());
        Path file = g.sequences("a", "s").write(folder.resolve("sequence.onnx"));
        assertThat(Outcome.of("infer", file, a, a).out().lines())
                .containsExactly("s[0]: float32 [2] 1.5 -2.0", "s[1]: float32 [2] 1.5 -2.0", "s[2]: float32 [] 3.0");
    }

    @Test
    void stringsAndMapsAreShownAsJson() {
        OnnxWriter g = new OnnxWriter(17);
        String[] classes = {"cat", "dog"};
        List<String> scores = List.of(g.input("a", OnnxWriter.FLOAT, 2));
        g.node("ai.onnx.ml.ZipMap", scores, List.of("scores"), Map.of("classlabels_strings", classes));
        g.mapsOutput("scores").output("names", g.op("Constant", Map.of("value_strings", classes)), OnnxWriter.STRING);
        String shown =
                Outcome.of("infer", g.write(folder.resolve("maps.onnx")), a).out();
        assertThat(shown.replace(" ", "").lines())
                .containsExactly("scores:[{\"cat\":1.5,\"dog\":-2.0}]", "names:[\"cat\",\"dog\"]");
    }

    @Test
    void outputsAreWrittenInTheGraphsOrderIntoANewFolder() throws IOException {
        Path out = folder.resolve("new/results");
        JsonObject json =
                Outcome.of("infer", model, a, b, "--out", out, "--json").json();
        assertHolds(out.resolve("0.npy"), "<f4", "(2,)", SUM);
        assertHolds(out.resolve("1.npy"), "|b1", "(2,)", LESS);
        assertThat(json.objects("outputs").getLast().asMap())
                .isEqualTo(Map.of(
                        "name",
                        "less",
                        "type",
                        "bool",
                        "shape",
                        List.of(2L),
                        "file",
                        out.resolve("1.npy").toString()));
    }

    @ParameterizedTest
    @CsvSource({"--threads, 1", "--threads, 3", "--target, jvm-scalar", "--target, reference"})
    void theDigestIsThatOfAllOutputsWhereverTheyAreComputed(String flag, String value) throws NoSuchAlgorithmException {
        byte[] expected =
                MessageDigest.getInstance("SHA-256").digest(HexFormat.of().parseHex(SUM + "0000000001000000"));
        JsonObject json =
                Outcome.of("infer", model, a, b, flag, value, "--json").json();
        assertThat(json.string("digest")).isEqualTo(HexFormat.of().formatHex(expected));
        assertThat(json.number("median_ms")).isPositive();
        assertThat(json.get(flag.substring(2))).hasToString(value);
    }

    @Test
    void repeatedRunsAreTimed() {
        assertThat(Outcome.of("infer", model, a, b, "--repeat", 3).out()).contains("the median of 3 runs");
    }

    @Test
    void aTraceOfTheRunPassesTheAudit() {
        Path trace = folder.resolve("trace.json");
        assertThat(Outcome.of("infer", model, a, b, "--trace", trace).status()).isZero();
        JsonObject audit = Outcome.of("audit", trace, "--json").json();
        assertThat(audit.bool("passed")).isTrue();
        assertThat(audit.list("runs")).isNotEmpty();
    }

    @Test
    void aTensorProtoServesAsAnInputInAnyLetterCase() throws IOException {
        // The fields dims = 2, data_type = FLOAT and raw_data.
        Path proto = Files.write(folder.resolve("B.PB"), HexFormat.of().parseHex("080210014a08" + B));
        assertThat(Outcome.of("infer", model, a, "--input", "b=" + proto).out()).contains("1.75 2.0");
    }

    @ParameterizedTest
    @CsvSource(delimiter = ';', textBlock = """
            INT64    ; >i8 ; fffffffffffffffe0000000000000102 ; <i8 ; feffffffffffffff0201000000000000 ;
            INT64    ; <i4 ; feffffff02010000                 ; <i8 ; feffffffffffffff0201000000000000 ; from int32 to int64
            BOOL     ; <f4 ; 0000803f00000000                 ; |b1 ; 0100                             ; from float32 to bool
            FLOAT16  ; |i1 ; ff03                             ; <f2 ; 00bc0042                         ; from int8 to float16
            FLOAT64  ; <f4 ; 0000c03f000000c0                 ; <f8 ; 000000000000f83f00000000000000c0 ; from float32 to float64
            UINT64   ; <u4 ; ffffffff01000000                 ; <u8 ; ffffffff000000000100000000000000 ; from uint32 to uint64
            INT4     ; |i1 ; f807                             ; |i1 ; f807                             ; NumPy has no int4
            FLOAT8E5M2 ; |u1 ; 7c80                           ; |u1 ; 7c80                             ; holds the bit patterns as uint8
            BFLOAT16 ; <f4 ; 0000c03f000000c0                 ; <f4 ; 0000c03f000000c0                 ; NumPy has no bfloat16
            """)
    void valuesSurviveAChangeOfType(
            DataType type, String descr, String hex, String written, String expected, @Nullable String notice)
            throws IOException {
        Outcome outcome =
                Outcome.of("infer", identity("x", type), "--input", npy("x.npy", descr, "(2,)", hex), "--out", folder);
        assertThat(outcome.status()).as(outcome.err()).isZero();
        assertHolds(folder.resolve("0.npy"), written, "(2,)", expected);
        if (notice == null) {
            assertThat(outcome.err()).isEmpty();
        } else {
            assertThat(outcome.err()).contains(notice);
        }
    }

    @ParameterizedTest
    @CsvSource(delimiter = ';', textBlock = """
            INT64   ; <f4 ; 000000c00000c03f                 ; would change the 1.5 at [1]
            BOOL    ; |u1 ; 0102                             ; would change the 2 at [1]
            UINT8   ; |i1 ; ff01                             ; would change the -1 at [0]
            FLOAT32 ; <i4 ; 0000000001000001                 ; would change the 16777217 at [1]
            INT32   ; <i8 ; 00000000000000000000000001000000 ; would change the 4294967296 at [1]
            FLOAT32 ; <i8 ; 00000000000000000100000000000010 ; would change the 1152921504606846977 at [1]
            FLOAT32 ; <f8 ; 00000000000000009a9999999999b93f ; astype('float32')
            UINT32  ; <i4 ; 00000000ffffffff                 ; would change the -1 at [1]
            INT32   ; <u4 ; 00000000ffffffff                 ; would change the 4294967295 at [1]
            FLOAT8E5M2 ; |i1 ; 0001                          ; give their bit patterns as uint8
            """)
    void aValueThatWouldChangeIsRefused(DataType type, String descr, String hex, String message) throws IOException {
        Path file = npy("x.npy", descr, "(2,)", hex);
        Outcome.of("infer", identity("x", type), "--input", file).isRefusedWith(file.toString(), message);
    }

    @Test
    void namesOfInputsAndFilesMayHoldAnEqualsSign() throws IOException {
        Outcome outcome = Outcome.of(
                "infer", identity("x=y", DataType.FLOAT32), "--input", "x=y=" + npy("n=2.npy", "<f4", "(2,)", A));
        assertThat(outcome.out()).contains("1.5 -2.0");
    }

    @Test
    void mistakesInTheInputsAreNamed() throws IOException {
        Outcome.of("infer", model, a).isRefusedWith("Missing --input b=FILE.", "a (float32 [n]), b (float32 [n])");
        Outcome.of("infer", model, a, b, "--input=c=c.npy").isRefusedWith("c=c.npy", "The model takes a");
        Outcome.of("infer", model, a, b, a).isRefusedWith("gives a twice");
        Outcome.of("infer", model, a, "--input=b=").isRefusedWith("names no file");
        Outcome.of("infer", model, a, "--input=b=a\0b").isRefusedWith("names no file");
        Outcome.of("infer", model, a, "--input=b=" + folder.resolve("absent.npy"))
                .isRefusedWith("absent.npy");
        Outcome.of("infer", model, a, "--input=b=" + model).isRefusedWith("not a .npy file");
        Outcome.of("infer", model, a, "--input=b=" + npy("c.npy", "<f4", "(1, 2)", B))
                .isRefusedWith("[1, 2]");
    }

    @Test
    void otherMistakesAreNamed() {
        Outcome.of("infer", folder.resolve("absent.onnx")).isRefusedWith("absent.onnx does not exist");
        Outcome.of("infer", folder.resolve("a.npy")).isRefusedWith("a.npy", "ONNX");
        Outcome.of("infer", model, a, b, "--repeat", 0).isRefusedWith("--repeat must be from 1");
        Outcome.of("infer", model, a, b, "--out", model.resolve("results")).isRefusedWith(model + " is a file");
    }

    @Test
    void explainAndTuneTakeARunOnTheGivenInputs() {
        JsonObject step = Outcome.of("explain", model, a, b, "--rounds", 1, "--json")
                .json()
                .objects("steps")
                .getFirst();
        assertThat(step.string("step")).isEqualTo("run");
        assertThat(step.objects("kernels")).isNotEmpty();
        JsonObject tuned = Outcome.of(
                        "tune",
                        model,
                        a,
                        b,
                        "--rounds=1",
                        "--no-calibration",
                        "--tuning",
                        folder.resolve("tuning.json"),
                        "--json")
                .json();
        assertThat(tuned.objects("kernels")).hasSameSizeAs(step.objects("kernels"));
        Outcome.of("explain", model).isRefusedWith("Missing --input a=FILE --input b=FILE");
        Outcome.of("explain", model, a, b, "--batch", 2).isRefusedWith("do not apply to an ONNX model");
        Outcome.of("explain", "--op", "matmul", "--shape", "1,1,1", a).isRefusedWith("--input does not apply to --op");
    }

    @Test
    void commandsForLanguageModelsPointToInfer() {
        Outcome.of("run", model, "x").isRefusedWith("is an ONNX file", "infer");
        Outcome.of("bench", model).isRefusedWith("is an ONNX file", "infer");
        Outcome.of("export", model, "--out", folder.resolve("m.mlir")).isRefusedWith("is an ONNX file", "infer");
    }
}
