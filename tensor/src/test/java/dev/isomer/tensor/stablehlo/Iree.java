package dev.isomer.tensor.stablehlo;

import static org.assertj.core.api.Assertions.assertThat;
import static org.junit.jupiter.api.Assumptions.assumeFalse;
import static org.junit.jupiter.api.Assumptions.assumeTrue;

import dev.isomer.compiler.schedule.StoredJson;
import dev.isomer.runtime.file.FileBytes;
import dev.isomer.tensor.Tensor;
import java.io.IOException;
import java.io.InputStream;
import java.lang.foreign.MemorySegment;
import java.lang.foreign.ValueLayout;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.stream.Stream;

/** IREE, in the Python that {@code ISOMER_PYTHON} names. Making one skips the test where it is absent. */
final class Iree {
    private static final String PYTHON = System.getenv().getOrDefault("ISOMER_PYTHON", "");
    private static final String PACKAGES = "iree-base-compiler and iree-base-runtime";

    private final Path folder;

    Iree(Path folder) throws IOException {
        this.folder = folder;
        assumeFalse(PYTHON.isEmpty(), "ISOMER_PYTHON does not name a Python that has " + PACKAGES);
        String look = "from importlib.util import find_spec as f; assert f('iree.compiler') and f('iree.runtime')";
        assumeTrue(python(List.of("-c", look)) == 0, PYTHON + " lacks " + PACKAGES);
        try (InputStream script = Iree.class.getResourceAsStream("iree_peer.py")) {
            Files.copy(script, folder.resolve("iree_peer.py"));
        }
    }

    /** Compiles a module and runs its {@code @main} on row-major inputs. The results are typed as {@code like} are. */
    List<Tensor> run(CharSequence module, List<Tensor> inputs, List<Tensor> like) throws IOException {
        List<String> arguments = new ArrayList<>(List.of("run"));
        for (int i = 0; i < inputs.size(); i++) {
            Files.write(folder.resolve("in" + i), inputs.get(i).segment().toArray(ValueLayout.JAVA_BYTE));
            arguments.add(
                    inputs.get(i).type() + " " + Arrays.toString(inputs.get(i).shape()));
        }
        script(module, arguments);
        List<Tensor> results = new ArrayList<>();
        for (Tensor model : like) {
            byte[] bytes = Files.readAllBytes(folder.resolve("out" + results.size()));
            assertThat((long) bytes.length)
                    .isEqualTo(model.size() * model.type().bytes());
            results.add(Tensor.wrap(MemorySegment.ofArray(bytes), model.type(), model.shape()));
        }
        return results;
    }

    /** Returns the graph's name, and the keys of its layouts and of its schedule, as MLIR's parser reads them. */
    List<String> names(CharSequence module) throws IOException {
        script(module, List.of("names"));
        return StoredJson.parse(FileBytes.read(folder.resolve("names.json")), "names.json")
                .strings("names");
    }

    private void script(CharSequence module, List<String> arguments) throws IOException {
        Files.writeString(folder.resolve("module.mlir"), module);
        int status = python(
                Stream.concat(Stream.of("iree_peer.py"), arguments.stream()).toList());
        assertThat(status).as(Files.readString(folder.resolve("log"))).isZero();
    }

    private int python(List<String> arguments) throws IOException {
        return new ProcessBuilder(
                        Stream.concat(Stream.of(PYTHON), arguments.stream()).toList())
                .directory(folder.toFile())
                .redirectErrorStream(true)
                .redirectOutput(folder.resolve("log").toFile())
                .start()
                .onExit()
                .join()
                .exitValue();
    }
}
