package dev.isomer.formats.onnx;

import dev.isomer.formats.file.MappedFile;
import dev.isomer.formats.file.RelativeName;
import dev.isomer.runtime.IsomerException;
import dev.isomer.runtime.Reason;
import dev.isomer.runtime.file.FileErrors;
import java.io.IOException;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.nio.file.NoSuchFileException;
import java.nio.file.Path;
import java.util.HashMap;
import java.util.Map;
import java.util.Objects;
import java.util.function.Function;

/** The files beside a model that hold its tensors. A name that leads out of the model's folder is refused. */
public final class ExternalData {
    private final String source;
    private final Function<String, MemorySegment> open;
    private final Map<String, MemorySegment> opened = new HashMap<>();

    /** {@code open} gives a whole file, by a name that stays inside the folder. */
    public ExternalData(String source, Function<String, MemorySegment> open) {
        this.source = source;
        this.open = open;
    }

    /** Returns the files in the folder of {@code model}, mapped until {@code arena} closes. */
    public static ExternalData beside(Path model, Arena arena) {
        return beside(model, model::resolveSibling, arena);
    }

    /** Does so for files that {@code find} may have to download first. */
    public static ExternalData beside(Path model, Function<String, Path> find, Arena arena) {
        return new ExternalData(model.toString(), name -> MappedFile.map(inside(model, find.apply(name), name), arena));
    }

    /** A link may lead to where the model's own does: in a hub's cache, every file is a link into one folder. */
    private static Path inside(Path model, Path file, String name) {
        try {
            Path real = file.toRealPath();
            Path folder =
                    Objects.requireNonNull(model.toAbsolutePath().getParent()).toRealPath();
            if (real.startsWith(folder)
                    || Objects.equals(real.getParent(), model.toRealPath().getParent())) {
                return real;
            }
        } catch (NoSuchFileException e) {
            throw new IsomerException(
                    Reason.INVALID_INPUT, model + " keeps its weights in " + file + ", which does not exist.", e);
        } catch (IOException e) {
            throw FileErrors.reading(file, e);
        }
        throw leaves(model.toString(), name);
    }

    private static IsomerException leaves(String source, String name) {
        return new IsomerException(
                Reason.INVALID_INPUT,
                source + " names the external data \"" + name + "\", which is not inside the model's folder.");
    }

    static void entry(ProtoReader wire, Map<String, String> entries) {
        String key = "";
        String value = "";
        while (wire.next()) {
            if (wire.field() == 1) {
                key = wire.text();
            } else if (wire.field() == 2) {
                value = wire.text();
            }
        }
        entries.put(key, value);
    }

    MemorySegment bytes(String tensor, Map<String, String> entries, long size) {
        String location = entries.getOrDefault("location", "");
        String name = location.startsWith("./") ? location.substring(2) : location;
        if (!RelativeName.staysInside(name)) {
            throw leaves(source, location);
        }
        MemorySegment file = opened.computeIfAbsent(name, open);
        long offset = number(entries, "offset", 0);
        long length = number(entries, "length", size);
        if (length > file.byteSize() - offset) {
            throw new IsomerException(
                    Reason.INVALID_INPUT,
                    source + " puts the tensor \"" + tensor + "\" in " + length + " bytes from " + offset + " of "
                            + name + ", which has only " + file.byteSize() + ". It may have been cut short.");
        }
        return file.asSlice(offset, length);
    }

    private long number(Map<String, String> entries, String key, long otherwise) {
        String digits = entries.get(key);
        if (digits != null && !digits.matches("[0-9]{1,18}")) {
            throw new IsomerException(
                    Reason.INVALID_INPUT, source + " gives external data the " + key + " \"" + digits + "\".");
        }
        return digits == null ? otherwise : Long.parseLong(digits);
    }
}
