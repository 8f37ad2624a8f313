package dev.isomer.models.onnx.file;

import dev.isomer.formats.file.MappedFile;
import dev.isomer.formats.hub.ModelFiles;
import dev.isomer.formats.onnx.ExternalData;
import dev.isomer.formats.onnx.ModelProto;
import dev.isomer.runtime.IsomerException;
import dev.isomer.runtime.Reason;
import dev.isomer.runtime.saved.SavedHeader;
import java.io.IOException;
import java.io.InputStream;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.lang.foreign.ValueLayout;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Locale;
import java.util.Optional;
import java.util.function.BiConsumer;
import java.util.function.Function;

/** Finds a model's file, and holds its bytes for as long as the import takes. */
public final class OnnxFiles {
    private static final List<String> USUAL = List.of("onnx/model.onnx", "model.onnx");

    private OnnxFiles() {}

    /** Returns the file that was given, or else a usual one, or the only one. Any others are named in a notice. */
    public static String choose(ModelFiles given) {
        if (given.file().isPresent()) {
            return given.file().get();
        }
        Optional<String> usual = usual(given);
        List<String> others = given.names("onnx").stream()
                .filter(name -> isOnnx(name) && !name.equalsIgnoreCase(usual.orElse("")))
                .toList();
        if (usual.isEmpty() && others.size() != 1) {
            throw new IsomerException(
                    Reason.INVALID_INPUT,
                    given.name()
                            + (others.isEmpty()
                                    ? " holds no ONNX file."
                                    : " holds several ONNX files. Give one of them: " + ModelFiles.listed(others)
                                            + "."));
        } else if (usual.isPresent() && !others.isEmpty()) {
            System.getLogger(OnnxFiles.class.getName())
                    .log(
                            System.Logger.Level.WARNING,
                            given.name() + " holds several models. Taking " + usual.get()
                                    + ". For another, give its file: " + ModelFiles.listed(others) + ".");
        }
        return usual.orElseGet(others::getFirst);
    }

    /** Returns the first of the usual files that a folder has. It needs no list of the folder's files. */
    public static Optional<String> usual(ModelFiles folder) {
        return USUAL.stream().filter(folder::has).findFirst();
    }

    public static boolean isOnnx(String name) {
        return name.toLowerCase(Locale.ROOT).endsWith(".onnx");
    }

    /** Hands {@code importer} the file that {@link #choose} takes of these. */
    public static <T> T read(ModelFiles files, Function<ModelProto, T> importer) {
        return read(files, choose(files), (_, _) -> {}, importer);
    }

    /**
     * Hands {@code importer} the file of this name in a folder, with the external data beside it.
     *
     * @param onData is told the name and place of each file of external data
     */
    public static <T> T read(
            ModelFiles folder, String name, BiConsumer<String, Path> onData, Function<ModelProto, T> importer) {
        Path file = folder.require(name);
        String within = name.substring(0, name.lastIndexOf('/') + 1);
        try (Arena arena = Arena.ofShared()) {
            ExternalData external = ExternalData.beside(
                    file,
                    data -> {
                        Path place = folder.require(within + data);
                        onData.accept(data, place);
                        return place;
                    },
                    arena);
            return importer.apply(ModelProto.parse(MappedFile.map(file, arena), file.toString(), external));
        } catch (InternalError fault) {
            throw ModelProto.shrunk(file.toString(), fault);
        }
    }

    /**
     * Hands {@code importer} the model in a stream, or {@code loader} the bytes of a saved one. It is read into native memory, as the
     * heap may be far smaller.
     */
    public static <T> T read(
            InputStream stream, String source, Function<ModelProto, T> importer, Function<MemorySegment, T> loader) {
        ExternalData none = new ExternalData(source, name -> {
            throw new IsomerException(
                    Reason.UNSUPPORTED,
                    source + " keeps its weights in the file " + name
                            + ". Load it from its path, or as a class-path resource.");
        });
        try (Arena arena = Arena.ofShared()) {
            List<MemorySegment> pieces = new ArrayList<>();
            long size = 0;
            boolean saved = false;
            byte[] buffer = new byte[1 << 16];
            for (int count;
                    size <= Integer.MAX_VALUE && (count = stream.readNBytes(buffer, 0, buffer.length)) > 0;
                    size += count) {
                saved |= size == 0 && SavedHeader.hasMagic(Arrays.copyOf(buffer, count));
                pieces.add(arena.allocateFrom(ValueLayout.JAVA_BYTE, buffer).asSlice(0, count));
            }
            if (saved && size > Integer.MAX_VALUE) {
                throw new IsomerException(
                        Reason.TOO_LONG, source + " is a saved model of over 2 GiB. Load it from its path.");
            }
            MemorySegment whole = arena.allocate(size, Long.BYTES);
            for (int i = 0; i < pieces.size(); i++) {
                whole.asSlice((long) i * buffer.length).copyFrom(pieces.get(i));
            }
            return saved ? loader.apply(whole) : importer.apply(ModelProto.parse(whole, source, none));
        } catch (OutOfMemoryError e) {
            throw new IsomerException(Reason.OUT_OF_MEMORY, "There is no memory for " + source + ".", e);
        } catch (IOException e) {
            throw new IsomerException(Reason.IO, "Cannot read " + source + ": " + e + ".", e);
        }
    }
}
