package dev.isomer.cli;

import static org.assertj.core.api.Assertions.assertThat;

import dev.isomer.models.Embedder;
import dev.isomer.models.Embedding;
import dev.isomer.models.Quantization;
import dev.isomer.models.SeededEncoder;
import dev.isomer.runtime.json.JsonObject;
import dev.isomer.tensor.memory.Digest;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

class EmbedCommandTest {
    private static final String TEXT = "hello\n\ncaf\u00e9 \ud83d\ude00\n";

    @TempDir
    static Path model;

    private static String digest;

    @TempDir
    Path folder;

    @BeforeAll
    static void writeModel() {
        SeededEncoder.write("bert", model);
        digest = Outcome.of("embed", model, "hello", "", "caf\u00e9 \ud83d\ude00", "--json")
                .json()
                .string("digest");
    }

    @Test
    void aMarkedFileInUtf16WithCrlfAndAPipeGiveTheVectorsOfArguments() throws IOException {
        Path file = Files.writeString(
                folder.resolve("texts.txt"), "\ufeff" + TEXT.replace("\n", "\r\n"), StandardCharsets.UTF_16LE);
        assertThat(Outcome.of("embed", model, "--file", file, "--json").json().string("digest"))
                .isEqualTo(digest);
        JsonObject piped = Outcome.typing(
                        ("\ufeff" + TEXT.strip()).getBytes(StandardCharsets.UTF_8),
                        "embed",
                        model,
                        "--file",
                        "-",
                        "--batch",
                        1,
                        "--threads",
                        1,
                        "--json")
                .json();
        assertThat(piped.string("digest")).isEqualTo(digest);
        assertThat(piped.list("embeddings")).hasSize(3);
    }

    @Test
    void aPromptGoesByItsNameAndAVectorCanBeShortened() {
        JsonObject named = Outcome.of(
                        "embed",
                        model,
                        "c",
                        "--define-prompt",
                        "query=a=b ",
                        "--prompt",
                        "query",
                        "--dimensions",
                        3,
                        "--json")
                .json();
        List<?> whole = (List<?>) Outcome.of("embed", model, "a=b c", "--json")
                .json()
                .list("embeddings")
                .getFirst();
        assertThat(named.list("embeddings")).isEqualTo(List.of(whole.subList(0, 3)));
        assertThat(Outcome.of("embed", model, "c", "--prompt", "title").err())
                .contains("no prompt named title. Its prompts are document, query.");
    }

    @Test
    void quantizeGivesTheLibrarysInt8AndRepeatReportsEachTextOnce() {
        JsonObject timed = Outcome.of("embed", model, "hello", "--quantize", "int8", "--repeat", 2, "--json")
                .json();
        try (Embedder embedder = Embedder.builder().quantize(Quantization.INT8).load(model)) {
            Embedding expected = embedder.embed("hello");
            Digest bits = new Digest();
            for (float component : expected.vector()) {
                bits.add(component);
            }
            assertThat(timed.string("digest")).isEqualTo(bits.finish());
            assertThat(timed.integer("tokens")).isEqualTo(expected.tokens());
        }
        assertThat(timed.number("seconds")).isPositive();
    }

    @Test
    void aLongTextIsEmbeddedWholeUnlessAFlagCutsIt() {
        String text = "c ".repeat(99);
        Outcome whole = Outcome.of("embed", model, text, "--json");
        assertThat(whole.json().integer("tokens")).isEqualTo(101);
        assertThat(whole.err()).isEmpty();
        JsonObject cut =
                Outcome.of("embed", model, text, "--max-tokens", 10, "--json").json();
        assertThat(cut.integer("tokens")).isEqualTo(10);
        assertThat(cut.longs("truncated")).containsExactly(0L);
        JsonObject small = Outcome.of("embed", model, text, "--max-tokens", 10, "--no-truncate", "--json")
                .json();
        assertThat(small.integer("tokens")).isEqualTo(101);
        assertThat(small.string("digest")).isNotEqualTo(whole.json().string("digest"));
    }

    @Test
    void aFileOfSeveralWindowsKeepsEveryRowInOrderAndNamesTheCutOnes() throws IOException {
        Path file = Files.writeString(folder.resolve("texts.txt"), "a\n\nb\n".repeat(1500) + "c ".repeat(99));
        Path out = folder.resolve("vectors.npy");
        Outcome outcome = Outcome.of("embed", model, "--file", file, "--out", out, "--truncate", "--json");
        List<?> rows = outcome.json().list("embeddings");
        assertThat(rows).hasSize(4501);
        assertThat(rows.subList(3, 4500)).isEqualTo(rows.subList(0, 4497));
        assertThat(outcome.json().longs("truncated")).containsExactly(4500L);
        assertThat(outcome.err()).contains("4501/4501", "Cut 1 of", "number 4501");
        ByteBuffer bytes = ByteBuffer.wrap(Files.readAllBytes(out)).order(ByteOrder.LITTLE_ENDIAN);
        assertThat(new String(bytes.array(), 0, 128, StandardCharsets.ISO_8859_1))
                .contains("4501, 20)");
        assertThat(bytes.getFloat(bytes.limit() - Float.BYTES))
                .isEqualTo(((Number) ((List<?>) rows.getLast()).getLast()).floatValue());
    }

    @Test
    void anEmptyFileHasNoRows() throws IOException {
        assertThat(Outcome.of("embed", model, "--file", Files.createFile(folder.resolve("empty.txt")), "--json")
                        .json()
                        .list("embeddings"))
                .isEmpty();
    }

    @Test
    void bytesThatAreNotTextAreRefusedByLineAndAnEarlierResultStays() throws IOException {
        Path file = Files.writeString(
                folder.resolve("latin.txt"), "a\r\n".repeat(30_000) + "caf\u00e9\n", StandardCharsets.ISO_8859_1);
        Outcome.of("embed", model, "--file", file).isRefusedWith("latin.txt, line 30001", "UTF-8");
        Path out = Files.writeString(folder.resolve("vectors.npy"), "earlier");
        Outcome piped = Outcome.typing(
                new byte[] {'a', '\n', (byte) 0xE2, (byte) 0x82}, "embed", model, "--file", "-", "--out", out);
        assertThat(piped.status()).isEqualTo(2);
        assertThat(piped.err()).contains("standard input, line 2");
        assertThat(out).hasContent("earlier");
    }

    @Test
    void conflictingFlagsAreRefused() throws IOException {
        Path file = Files.writeString(folder.resolve("texts.txt"), TEXT);
        Outcome.of("embed", model).isRefusedWith("TEXT", "--file");
        Outcome.of("embed", model, "a", "--file", file).isRefusedWith("not both");
        Outcome.of("embed", model, "--file", file, "--out", file).isRefusedWith("would overwrite");
        Outcome.of("embed", model, "a", "--batch", 0).isRefusedWith("batch size");
        Outcome.of("embed", model, "a", "--repeat", 2).isRefusedWith("--repeat needs --json");
        Outcome.of("embed", model, "a", "--repeat", 0, "--json").isRefusedWith("--repeat must be from 1");
        Outcome.of("embed", model, "a", "--quantize", "int4").isRefusedWith("--quantize", "INT8");
    }
}
