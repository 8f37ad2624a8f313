package dev.isomer.models.saved;

import dev.isomer.formats.hub.ModelFiles;
import dev.isomer.formats.json.Json;
import dev.isomer.formats.json.JsonText;
import dev.isomer.runtime.IsomerException;
import dev.isomer.runtime.Reason;
import dev.isomer.runtime.json.JsonObject;
import dev.isomer.tensor.Context;
import dev.isomer.tensor.SavedContents;
import dev.isomer.tensor.SavedFile;
import java.lang.foreign.MemorySegment;
import java.nio.file.Path;
import java.util.LinkedHashMap;
import java.util.Map;
import java.util.Objects;
import java.util.Set;
import java.util.TreeMap;
import java.util.function.BiConsumer;
import java.util.function.Function;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/**
 * What one load of a model reads from a saved file, and what it leaves for a new one. A loader asks for each part by name, and says
 * how to make it from the original files. So one piece of code loads the original, saves it, and loads what was saved. Thread-safe.
 */
public final class ModelStore implements AutoCloseable {
    private static final String SCHEDULES = "schedules";
    private static final String INT8 = "int8";

    private final String name;
    private final @Nullable SavedFile source;
    private final boolean saving;

    /** These are written first, so that they are read without a pass over the weights. */
    private final Map<String, byte[]> small = new TreeMap<>();

    private final Map<String, BiConsumer<SavedFile.Writer, String>> large = new LinkedHashMap<>();
    private @Nullable SavedContents contents;
    private volatile boolean int8;

    private ModelStore(String name, @Nullable SavedFile source, boolean saving) {
        this.name = name;
        this.source = source;
        this.saving = saving;
        if (source != null && source.names().contains(INT8)) {
            quantize();
        }
    }

    /** Returns one for a load that neither reads nor writes a saved file. */
    public static ModelStore none() {
        return new ModelStore("", null, false);
    }

    /** Opens the model's saved file, if it is one, and refuses one of another kind. */
    public static ModelStore open(ModelFiles files, ModelKind kind, boolean saving) {
        ModelStore store = files.saved()
                .map(path -> of(SavedFile.open(path), path, kind, saving))
                .orElseGet(() -> new ModelStore(files.name(), null, saving));
        store.mark(kind);
        return store;
    }

    /** Opens the bytes of a saved file, which must last until this is closed. */
    public static ModelStore open(MemorySegment bytes, Path name, ModelKind kind) {
        return of(SavedFile.open(bytes, name), name, kind, false);
    }

    private static ModelStore of(SavedFile source, Path path, ModelKind kind, boolean saving) {
        if (!source.names().contains(kind.entry)) {
            source.close();
            ModelKind held = ModelKind.among(source.names()).orElseThrow(() -> noModel(path));
            throw new IsomerException(
                    Reason.UNSUPPORTED, path + " holds " + held + ", not " + kind + ". " + held.advice());
        }
        return new ModelStore(path.toString(), source, saving);
    }

    static IsomerException noModel(Path file) {
        return new IsomerException(
                Reason.UNSUPPORTED, file + " is a saved file, but holds no model of a kind that this release knows.");
    }

    /** Notes that the new file can be loaded as a model of this kind. */
    public void mark(ModelKind kind) {
        put(kind.entry, new byte[0]);
    }

    /** Has the float matrices of the model's layers rounded to int8 as they load, which a new file then notes. */
    public void quantize() {
        int8 = true;
        put(INT8, new byte[0]);
    }

    /** Returns whether those matrices are to be rounded, or in a saved file have been. */
    public boolean isInt8() {
        return int8;
    }

    /** Returns the saved file as messages call it. */
    public String name() {
        return name;
    }

    /** Returns whether the model is read from a saved file. */
    public boolean isSaved() {
        return source != null;
    }

    /** Returns whether it keeps what is loaded for {@link #write}. */
    public boolean isSaving() {
        return saving;
    }

    /** Returns the names of the saved file's entries. */
    public Set<String> names() {
        return Objects.requireNonNull(source).names();
    }

    /** Returns the refusal of a saved file whose checksums hold, but whose parts do not fit one another. */
    public IsomerException damaged(String problem) {
        return new IsomerException(Reason.INVALID_INPUT, name + " is damaged: " + problem + ".");
    }

    /** Reads an entry of the saved file, and keeps it. */
    public byte[] bytes(String entry) {
        byte[] bytes = Objects.requireNonNull(source).bytes(entry);
        put(entry, bytes);
        return bytes;
    }

    /** Does so for an entry of JSON. */
    public JsonObject json(String entry) {
        return parse(entry, bytes(entry));
    }

    private JsonObject parse(String entry, byte[] bytes) {
        String place = name + "/" + entry;
        return JsonObject.of(Json.parse(bytes, place), place);
    }

    /** Keeps bytes, in place of any earlier ones of that name. */
    public synchronized void put(String entry, byte[] bytes) {
        if (saving) {
            small.put(entry, bytes);
        }
    }

    /** Returns a part that is saved as bytes. */
    public <T> T part(String entry, Supplier<T> make, Function<T, byte[]> encode, Function<byte[], T> decode) {
        if (source != null) {
            return decode.apply(bytes(entry));
        }
        T made = make.get();
        if (saving) {
            put(entry, encode.apply(made));
        }
        return made;
    }

    /** Returns settings. */
    public JsonObject settings(String entry, Supplier<JsonObject> read) {
        return part(entry, read, json -> JsonText.exact(json.asMap()), bytes -> parse(entry, bytes));
    }

    /** Returns the answer to a question that takes the original files. */
    public boolean answer(String entry, Supplier<Boolean> question) {
        return part(entry, question, yes -> new byte[yes ? 1 : 0], bytes -> bytes.length > 0);
    }

    /** Returns the saved file's tensors and weights. The first call checks them, and puts them in the context's memory, and gives it the saved schedules. */
    public synchronized SavedContents contents(Context context) {
        if (contents == null) {
            contents = Objects.requireNonNull(source).load(context);
            if (contents.names().contains(SCHEDULES)) {
                contents.preloadSchedules(SCHEDULES);
            }
        }
        return contents;
    }

    /** Keeps what puts a tensor or weights in a writer under a name. They must stay open until {@link #write}. */
    public synchronized void keep(String entry, BiConsumer<SavedFile.Writer, String> putting) {
        if (saving) {
            large.putIfAbsent(entry, putting);
        }
    }

    /** Keeps the schedules that the context has for the kernels that it has planned, tuned ones too. */
    public void keepSchedules(Context context) {
        keep(SCHEDULES, (writer, entry) -> writer.putSchedules(entry, context));
    }

    /** Writes all that has been kept. */
    public synchronized void write(Path file) {
        SavedFile.Writer writer = SavedFile.writer();
        small.forEach(writer::put);
        large.forEach((entry, putting) -> putting.accept(writer, entry));
        writer.write(file);
    }

    /** Frees the {@link #contents}. */
    public synchronized void free() {
        if (contents != null) {
            contents.close();
        }
    }

    /** Closes the saved file. Its contents stay. */
    @Override
    public void close() {
        if (source != null) {
            source.close();
        }
    }
}
