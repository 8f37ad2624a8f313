package dev.isomer.formats.hub;

import dev.isomer.formats.gguf.Gguf;
import dev.isomer.formats.safetensors.Safetensors;
import dev.isomer.runtime.IsomerException;
import dev.isomer.runtime.Reason;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.function.Consumer;
import java.util.stream.Collectors;

/**
 * The folder of small files that a saved model holds. Their paths lie below the saved file's, and only {@link #read} opens them.
 *
 * @param files by those paths. A file of weights is empty
 */
record MemoryFiles(Path folder, Map<Path, byte[]> files) implements ModelFiles {
    static MemoryFiles of(Path saved, Map<String, byte[]> files) {
        return new MemoryFiles(
                saved,
                files.entrySet().stream()
                        .collect(Collectors.toMap(
                                file -> saved.resolve(file.getKey()), Map.Entry::getValue, (first, _) -> first)));
    }

    @Override
    public String name() {
        return folder.toString();
    }

    @Override
    public Path require(String name) {
        return find(name)
                .orElseThrow(() -> new IsomerException(Reason.INVALID_INPUT, folder + " has no " + name + "."));
    }

    @Override
    public Optional<Path> find(String name) {
        return Optional.of(folder.resolve(name)).filter(files::containsKey);
    }

    @Override
    public byte[] read(Path file) {
        return Objects.requireNonNull(files.get(file));
    }

    @Override
    public boolean has(String name) {
        return find(name).isPresent();
    }

    @Override
    public boolean hasSafetensors() {
        return has(Safetensors.SINGLE) || has(Safetensors.INDEX);
    }

    @Override
    public Path weights() {
        return folder.resolve(Safetensors.SINGLE);
    }

    @Override
    public boolean hasWeightsOnDisk() {
        return true;
    }

    @Override
    public boolean isGguf() {
        return false;
    }

    @Override
    public Optional<Path> gguf(Consumer<Gguf> check) {
        return Optional.empty();
    }

    @Override
    public Optional<Path> ggufHeader() {
        return Optional.empty();
    }

    @Override
    public Optional<Path> saved() {
        return Optional.empty();
    }

    @Override
    public Optional<String> file() {
        return Optional.empty();
    }

    @Override
    public ModelFiles folder(String name) {
        return new MemoryFiles(folder.resolve(name), files);
    }

    @Override
    public Optional<ModelFiles> outside(String name) {
        return Optional.empty();
    }

    @Override
    public List<String> names(String within) {
        return files.keySet().stream()
                .filter(file -> folder.equals(file.getParent()))
                .map(file -> String.valueOf(file.getFileName()))
                .toList();
    }

    @Override
    public Optional<ModelFiles> repository(String name) {
        return Optional.empty();
    }
}
