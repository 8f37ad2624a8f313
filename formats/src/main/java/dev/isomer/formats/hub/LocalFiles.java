package dev.isomer.formats.hub;

import dev.isomer.formats.gguf.Gguf;
import dev.isomer.formats.gguf.GgufNames;
import dev.isomer.formats.safetensors.Safetensors;
import dev.isomer.runtime.IsomerException;
import dev.isomer.runtime.Reason;
import dev.isomer.runtime.file.FileErrors;
import dev.isomer.runtime.file.FileKind;
import dev.isomer.runtime.saved.SavedHeader;
import java.io.IOException;
import java.io.InputStream;
import java.nio.charset.StandardCharsets;
import java.nio.file.DirectoryStream;
import java.nio.file.Files;
import java.nio.file.LinkOption;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.function.Consumer;

/** A model in a folder, given as the folder or as one of its files. */
final class LocalFiles implements ModelFiles {
    private final Path given;
    private final Path folder;

    LocalFiles(Path given) {
        this(given, Files.isDirectory(given) ? given : folderOf(given));
    }

    private LocalFiles(Path given, Path folder) {
        this.given = given;
        this.folder = folder;
    }

    private static Path folderOf(Path file) {
        // Links are not resolved: the siblings of a file in a hub snapshot lie beside the link.
        Path parent = file.getParent();
        return parent == null ? file.getFileSystem().getPath(".") : parent;
    }

    static IsomerException missing(Path path) {
        String problem = Files.isSymbolicLink(path) ? " is a link to a file that does not exist." : " does not exist.";
        return new IsomerException(Reason.INVALID_INPUT, path + problem);
    }

    @Override
    public String name() {
        return given.toString();
    }

    @Override
    public Path require(String name) {
        Optional<Path> file = find(name);
        if (file.isEmpty()) {
            throw new IsomerException(Reason.INVALID_INPUT, "The folder " + folder + " has no " + name + ".");
        }
        return file.get();
    }

    @Override
    public Optional<Path> find(String name) {
        Path file = folder.resolve(name);
        if (Files.exists(file)) {
            return Optional.of(file);
        }
        if (Files.exists(file, LinkOption.NOFOLLOW_LINKS)) {
            throw missing(file);
        }
        if (!Files.isDirectory(folder)) {
            return Optional.empty();
        }
        int slash = name.indexOf('/');
        if (slash > 0) {
            return folder(name.substring(0, slash)).find(name.substring(slash + 1));
        }
        // A folder that works on Windows or macOS must mean the same model where letter case counts.
        try (DirectoryStream<Path> siblings = Files.newDirectoryStream(folder)) {
            for (Path sibling : siblings) {
                if (name.equalsIgnoreCase(String.valueOf(sibling.getFileName()))) {
                    return Optional.of(sibling);
                }
            }
        } catch (IOException e) {
            throw FileErrors.reading(folder, e);
        }
        return Optional.empty();
    }

    @Override
    public boolean has(String name) {
        return find(name).isPresent();
    }

    @Override
    public Optional<String> file() {
        return given.equals(folder) ? Optional.empty() : Optional.of(String.valueOf(given.getFileName()));
    }

    @Override
    public Optional<Path> saved() {
        if (!given.equals(folder)) {
            return Optional.of(given)
                    .filter(file -> FileKind.SAVED.isNamed(file.toString()) || SavedHeader.startsFile(file));
        }
        // Beside a model's own files it may be a stale copy.
        return Optional.of(folder.resolve(SAVED))
                .filter(file -> Files.exists(file) && names(SAVED).stream().noneMatch(LocalFiles::isOfOriginal));
    }

    private static boolean isOfOriginal(String name) {
        return name.matches("(?i)[^.].*\\.(safetensors|gguf|onnx)|(config|modules|tokenizer)\\.json|onnx");
    }

    @Override
    public ModelFiles folder(String name) {
        Path inner = name.isEmpty() ? folder : find(name).orElse(folder.resolve(name));
        return new LocalFiles(inner, inner);
    }

    @Override
    public Optional<ModelFiles> outside(String name) {
        Path whole = folder.toAbsolutePath().normalize();
        return name.equalsIgnoreCase(String.valueOf(whole.getFileName()))
                ? Optional.ofNullable(whole.getParent()).map(LocalFiles::new)
                : Optional.empty();
    }

    @Override
    public List<String> names(String within) {
        List<String> names = new ArrayList<>();
        for (Path place : List.of(folder, folder.resolve(within))) {
            if (Files.isDirectory(place)) {
                try (DirectoryStream<Path> files = Files.newDirectoryStream(place)) {
                    files.forEach(file -> names.add((place.equals(folder) ? "" : within + "/") + file.getFileName()));
                } catch (IOException e) {
                    throw FileErrors.reading(place, e);
                }
            }
        }
        return names;
    }

    @Override
    public Optional<ModelFiles> repository(String name) {
        return Optional.empty();
    }

    @Override
    public boolean hasSafetensors() {
        return find(Safetensors.SINGLE).or(() -> find(Safetensors.INDEX)).isPresent();
    }

    @Override
    public Path weights() {
        return given.equals(folder) ? find(Safetensors.SINGLE).orElseGet(() -> Safetensors.weightsIn(folder)) : given;
    }

    @Override
    public boolean hasWeightsOnDisk() {
        return true;
    }

    @Override
    public boolean isGguf() {
        return ggufHeader().isPresent();
    }

    @Override
    public Optional<Path> gguf(Consumer<Gguf> check) {
        return ggufHeader();
    }

    @Override
    public Optional<Path> ggufHeader() {
        if (!Files.isDirectory(given)) {
            return GgufNames.isGguf(given.toString()) || startsAsGguf(given) ? Optional.of(given) : Optional.empty();
        }
        List<String> models = new ArrayList<>();
        try (DirectoryStream<Path> files = Files.newDirectoryStream(folder)) {
            for (Path file : files) {
                String name = String.valueOf(file.getFileName());
                if (name.equals(Safetensors.SINGLE) || name.equals(Safetensors.INDEX)) {
                    return Optional.empty();
                } else if (GgufNames.startsModel(name) && !Files.isDirectory(file)) {
                    models.add(name);
                }
            }
        } catch (IOException e) {
            throw FileErrors.reading(folder, e);
        }
        if (models.size() > 1) {
            throw new IsomerException(
                    Reason.INVALID_INPUT,
                    "The folder " + folder + " holds several GGUF models: " + GgufChoice.list(models)
                            + ". Give one of the files.");
        }
        return models.stream().findFirst().map(folder::resolve);
    }

    private static boolean startsAsGguf(Path file) {
        // Reading from a pipe would wait, and take bytes from whoever reads it next.
        if (!Files.isRegularFile(file)) {
            return false;
        }
        try (InputStream in = Files.newInputStream(file)) {
            return new String(in.readNBytes(4), StandardCharsets.ISO_8859_1).equals("GGUF");
        } catch (IOException e) {
            throw FileErrors.reading(file, e);
        }
    }
}
