package dev.isomer.dist;

import dev.isomer.models.SeededEncoder;
import dev.isomer.models.TinyModel;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import java.util.stream.Stream;

/** The archive, unpacked at {@code root}, a path with spaces, beside two tiny models. */
record Unpacked(Path root, Path chat, Path embedder) {
    static final Path CHECKOUT = Path.of(System.getProperty("isomer.root"));
    static final String VERSION = System.getProperty("isomer.version");
    static final String NAME = "isomer-" + VERSION;

    static Path archive(String extension) {
        return CHECKOUT.resolve("dist/target/" + NAME + "." + extension);
    }

    static Unpacked in(Path folder) throws IOException, InterruptedException {
        Path place = Files.createDirectory(folder.resolve("my programs"));
        Finished.run(folder, Map.of(), "tar", "-xzf", archive("tar.gz"), "-C", place)
                .output();
        return new Unpacked(
                place.resolve(NAME),
                TinyModel.write(Files.createDirectory(folder.resolve("chat"))),
                SeededEncoder.write("bert", folder.resolve("embedder")));
    }

    Path launcher() {
        return root.resolve("bin/isomer");
    }

    List<Path> jars() throws IOException {
        try (Stream<Path> files = Files.list(root.resolve("lib"))) {
            return files.sorted().toList();
        }
    }

    /** Returns the jars that a dependency on isomer-models brings. */
    List<Path> libraries() throws IOException {
        return jars().stream()
                .filter(jar -> jar.getFileName()
                        .toString()
                        .matches("(isomer-(?!cli|server)|commons-io|iced|jackson-core|protobuf).*"))
                .toList();
    }
}
