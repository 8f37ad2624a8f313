package dev.isomer.cli;

import static org.assertj.core.api.Assertions.assertThat;
import static org.junit.jupiter.api.condition.OS.WINDOWS;

import dev.isomer.formats.npy.NpyBytes;
import dev.isomer.formats.onnx.OnnxWriter;
import dev.isomer.models.SeededEncoder;
import dev.isomer.models.TinyModel;
import java.io.BufferedInputStream;
import java.io.FileInputStream;
import java.io.IOException;
import java.io.InputStream;
import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.StandardOpenOption;
import java.nio.file.attribute.PosixFilePermissions;
import java.util.Arrays;
import java.util.Map;
import java.util.TreeMap;
import java.util.concurrent.Future;
import java.util.concurrent.FutureTask;
import java.util.stream.Stream;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.Timeout;
import org.junit.jupiter.api.condition.DisabledOnOs;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** No output costs the user a file. In a command line, {@code ~} stands for the test's folder. */
@DisabledOnOs(WINDOWS)
class OutputFileTest {
    @TempDir
    Path folder;

    @BeforeEach
    void writeFiles() throws IOException {
        Path chat = TinyModel.write(Files.createDirectory(folder.resolve("chat")));
        TinyModel.put(chat, "special_tokens_map.json", "{}");
        SeededEncoder.write("bert", folder.resolve("bert"));
        OnnxWriter onnx = new OnnxWriter(17);
        String x = onnx.input("x", OnnxWriter.FLOAT, "n");
        onnx.output("y", onnx.op("Neg", x), OnnxWriter.FLOAT, "n")
                .output("z", onnx.op("Abs", x), OnnxWriter.FLOAT, "n")
                .write(folder.resolve("neg.onnx"));
        Path array = Files.write(folder.resolve("1.npy"), NpyBytes.of("<f4", false, "(1,)", "0000c03f"));
        Files.createLink(folder.resolve("a=b.npy"), array);
        Files.createLink(folder.resolve("hard.npy"), TinyModel.put(folder, "notes.txt", "Buy milk."));
        Files.createSymbolicLink(folder.resolve("soft.json"), chat.resolve("model.safetensors"));
        Files.createSymbolicLink(folder.resolve("dangling"), Path.of("new"));
        Files.createSymbolicLink(folder.resolve("loop"), Path.of("loop"));
        TinyModel.put(folder, "package.json", "\uFEFF{\n  \"name\": \"app\"}");
        Files.write(folder.resolve("picture.npy"), new byte[] {'P', 'K', 3, 4});

        Path repository = folder.resolve("hub/models--owner--repo");
        Path blob = TinyModel.put(Files.createDirectories(repository.resolve("blobs")), "e69de29b", "");
        Files.createSymbolicLink(
                Files.createDirectories(repository.resolve("snapshots/abc")).resolve("config.json"), blob);
        Files.createSymbolicLink(folder.resolve("cached.json"), blob);
    }

    private Outcome run(String line) {
        return Outcome.of(Arrays.stream(line.split(" ", -1))
                .map(word -> word.replace("~", folder.toString()))
                .toArray());
    }

    private Map<Path, String> contents() throws IOException {
        Map<Path, String> contents = new TreeMap<>();
        try (Stream<Path> files = Files.walk(folder)) {
            for (Path file : files.filter(Files::isRegularFile).toList()) {
                contents.put(file, Files.readString(file, StandardCharsets.ISO_8859_1));
            }
        }
        return contents;
    }

    @ParameterizedTest
    @CsvSource(delimiter = '|', textBlock = """
            run ~/chat x --trace ~/chat/model.safetensors                   | would overwrite a model's model.safetensors
            run ~/chat x --trace ~/soft.json                                | would overwrite a model's model.safetensors
            run ~/chat/model.safetensors x --trace ~/chat/special_tokens_map.json | a model's special_tokens_map.json
            run --trace ~/chat/model.safetensors Why?                       | is not a trace
            run ~/chat --prompt-file ~/notes.txt --logits ~/hard.npy        | would overwrite the file of --prompt-file
            run ~/chat x --logits ~/new --trace ~/chat/../dangling          | would overwrite the file of --
            run ~/chat x --logits ~/picture.npy                             | is not a NumPy array
            export ~/chat/model.safetensors --out ~/chat/model.safetensors  | would overwrite the model
            export ~/chat --out ~/notes.txt                                 | is not MLIR text
            embed ~/bert x --out ~/bert/1_Pooling/config.json               | is not a NumPy array
            embed ~/bert --file ~/notes.txt --out ~/hard.npy                | would overwrite the file of --file
            infer ~/neg.onnx --input ~/1.npy --out ~                        | 1.npy would overwrite the file of --input
            infer ~/neg.onnx --input x=~/a=b.npy --out ~                    | 1.npy would overwrite the file of --input
            explain --op matmul --shape 1,2,3 --html ~/neg.onnx             | is not an HTML page
            tune --op matmul --shape 1,2,3 --tuning ~/new --trace ~/new     | would overwrite the file of --tuning
            serve --embedding-model ~/neg.onnx --trace ~/neg.onnx           | would overwrite the model
            demo --trace ~/package.json                                     | is not a trace
            demo --trace ~/cached.json                                      | in the hub's cache
            demo --trace ~/hub/models--owner--repo/snapshots/abc/new.json   | in the hub's cache
            """)
    void anInputAnotherOutputOrAFileOfAnotherKindIsRefusedAndNothingChanges(String line, String words)
            throws IOException {
        Map<Path, String> before = contents();
        run(line).isRefusedWith(words);
        assertThat(contents()).isEqualTo(before);
    }

    @ParameterizedTest
    @CsvSource(delimiter = '|', textBlock = """
            run ~/chat x --tokens 1 --trace ~/chat/out                     | chat/out
            run ~/chat x --tokens 1 --logits ~/out                         | out
            embed ~/bert x --out ~/dangling                                | new
            infer ~/neg.onnx --input ~/1.npy --out ~/results               | results/1.npy
            export --op matmul --shape 1,2,3 --out ~/out                   | out
            tune --op matmul --shape 1,2,3 --no-calibration --rounds 1 --candidates 2 --tuning ~/out | out
            """)
    void aCommandReplacesItsOwnOutputAndKeepsItsPermissions(String line, String name) throws IOException {
        Path file = folder.resolve(name);
        Outcome first = run(line);
        assertThat(first.status()).as(first.err()).isZero();
        Files.writeString(file, " ".repeat(999), StandardOpenOption.APPEND);
        Files.setPosixFilePermissions(file, PosixFilePermissions.fromString("rw--w----"));
        Outcome second = run(line);
        assertThat(second.status()).as(second.err()).isZero();
        assertThat(file).content(StandardCharsets.ISO_8859_1).doesNotEndWith(" ");
        assertThat(PosixFilePermissions.toString(Files.getPosixFilePermissions(file)))
                .isEqualTo("rw--w----");
    }

    @Test
    void aCommandThatFailsBeforeItsFirstEventLeavesTheEarlierTrace() throws IOException {
        TinyModel.put(folder, "trace.json", "{\"traceEvents\": []}");
        Map<Path, String> before = contents();
        run("run ~/absent x --trace ~/trace.json").isRefusedWith("absent does not exist");
        assertThat(contents()).isEqualTo(before);
    }

    @Test
    void linksThatFormALoopAreNamed() {
        assertThat(run("demo --trace ~/loop").err()).contains("loop: its links form a loop.");
    }

    /** Makes a named pipe, and reads it to its end. */
    private Future<String> pipe(String name) throws Exception {
        Path pipe = folder.resolve(name);
        assertThat(new ProcessBuilder("mkfifo", pipe.toString()).start().waitFor())
                .isZero();
        FutureTask<String> reader = new FutureTask<>(() -> {
            try (InputStream in = new FileInputStream(pipe.toFile())) {
                return new String(new BufferedInputStream(in).readAllBytes(), StandardCharsets.UTF_8);
            }
        });
        Thread.ofPlatform().daemon().start(reader);
        return reader;
    }

    @Test
    @Timeout(value = 120, threadMode = Timeout.ThreadMode.SEPARATE_THREAD)
    void textGoesToAPipeAndRowsThatCannotAreRefused() throws Exception {
        Future<String> mlir = pipe("mlir");
        assertThat(run("export --op matmul --shape 1,2,3 --out ~/mlir").status())
                .isZero();
        assertThat(mlir.get()).contains("stablehlo.dot_general");

        Future<String> trace = pipe("trace");
        run("run ~/absent x --trace ~/trace").isRefusedWith("does not exist");
        assertThat(trace.get()).contains("traceEvents").endsWith("]}\n");

        Future<String> rows = pipe("rows");
        run("embed ~/bert x --out ~/rows").isRefusedWith("cannot go to a pipe");
        assertThat(rows.get()).isEmpty();
    }
}
