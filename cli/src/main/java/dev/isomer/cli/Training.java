package dev.isomer.cli;

import dev.isomer.formats.hub.HubSettings;
import dev.isomer.formats.hub.ModelFiles;
import java.io.IOException;
import java.io.OutputStream;
import java.io.PrintStream;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Map;

/**
 * The run that a launcher's start-up cache is made from. The JVM archives the classes and call sites that it has seen
 * used, so this takes each usual path once, on {@link BlankModels} and with no network.
 */
public final class Training {
    private static final String TEXT = "Why is the sky blue? It's 1 of 2 questions, café.";
    private static final String COMMIT = "0".repeat(40);

    private Training() {}

    /** Runs the commands, with their files in the folder that is the one argument. */
    public static void main(String[] arguments) throws IOException {
        // What every process does first. Even one class that the cache lacks makes the JVM open the jars.
        var _ = WindowsStartCache.ofLauncher();
        var _ = Terminal.ofProcess();
        Main.prepare(new String[] {"run"});
        run(Path.of(arguments[0]), System.err);
    }

    static void run(Path folder, PrintStream log) throws IOException {
        String llama = throughHub(folder).toString();
        String gguf = BlankModels.gguf(folder.resolve("llama.gguf")).toString();
        String bert = BlankModels.embedder(folder.resolve("bert")).toString();
        String lines = Files.writeString(folder.resolve("lines.txt"), (TEXT + "\nA short one.\n").repeat(200))
                .toString();
        Terminal terminal = new Terminal(new PrintStream(OutputStream.nullOutputStream()), log);
        command(terminal, "run", llama, TEXT, "--tokens", "3");
        command(terminal, "run", gguf, TEXT, "--tokens", "3", "--temperature", "0.8", "--json");
        // A blank model repeats itself, so a longer answer comes to be drafted.
        command(terminal, "run", llama, TEXT, "--tokens", "64", "--ignore-eos");
        command(terminal, "embed", bert, TEXT);
        String reranker = BlankModels.bert(folder.resolve("reranker"), 1).toString();
        command(terminal, "rerank", reranker, TEXT, TEXT, "--quantize", "int8");
        String classifier = BlankModels.bert(folder.resolve("classifier"), 2).toString();
        command(terminal, "classify", classifier, TEXT);
        String saved = folder.resolve("model.isomer").toString();
        command(terminal, "compile", gguf, "--out", saved);
        command(terminal, "run", saved, TEXT, "--tokens", "3");
        command(
                terminal,
                "embed",
                bert,
                "--file",
                lines,
                "--out",
                folder.resolve("vectors.npy").toString());
        command(terminal, "demo");
    }

    /** Writes a model into a hub cache, and returns its folder as a look-up by name finds it. */
    private static Path throughHub(Path cache) throws IOException {
        Path repository = cache.resolve("models--blank--llama");
        Files.writeString(Files.createDirectories(repository.resolve("refs")).resolve("main"), COMMIT);
        BlankModels.llama(repository.resolve("snapshots").resolve(COMMIT));
        HubSettings offline = HubSettings.of(Map.of("HF_HUB_CACHE", cache.toString(), "HF_HUB_OFFLINE", "1"));
        ModelFiles files = ModelFiles.locate("blank/llama", null, (_, _, _) -> {}, offline);
        return files.ggufHeader().orElseGet(files::weights);
    }

    private static void command(Terminal terminal, String... arguments) {
        if (Main.run(terminal, arguments) != 0) {
            throw new IllegalStateException("isomer " + String.join(" ", arguments) + " failed");
        }
    }
}
