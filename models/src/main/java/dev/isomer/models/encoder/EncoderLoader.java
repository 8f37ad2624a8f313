package dev.isomer.models.encoder;

import dev.isomer.formats.file.RelativeName;
import dev.isomer.formats.hub.ModelFiles;
import dev.isomer.formats.json.JsonText;
import dev.isomer.formats.safetensors.Safetensors;
import dev.isomer.models.detection.Purposes;
import dev.isomer.models.saved.ModelStore;
import dev.isomer.models.saved.SavedTensors;
import dev.isomer.models.weights.Parameters;
import dev.isomer.models.weights.TensorNames;
import dev.isomer.runtime.IsomerException;
import dev.isomer.runtime.Reason;
import dev.isomer.runtime.json.JsonObject;
import dev.isomer.tensor.Context;
import dev.isomer.tensor.SavedFile;
import dev.isomer.text.tokenizer.TokenizerPipeline;
import dev.isomer.text.tokenizer.TokenizerTables;
import java.nio.file.Path;
import java.util.HashMap;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.Set;
import java.util.TreeMap;
import java.util.function.Function;
import java.util.function.Predicate;
import java.util.regex.Pattern;
import org.jspecify.annotations.Nullable;

/**
 * One load of a model for a job, from safetensors, GGUF, an ONNX export or a saved file. The job asks for its parts in turn, and
 * should refuse what it can from the small files before it asks for the {@link #encoder}, which fetches the weights.
 */
public final class EncoderLoader {
    /** The Transformer module's settings in sentence-transformers. */
    public static final String MODULE_SETTINGS = "sentence_bert_config.json";

    /** Isomer's own key in a saved folder's {@link Modules#SETTINGS}. */
    public static final String INT8 = "isomer_int8";

    /** Where a saved file holds the small files, so that the same code reads them there and in a folder. */
    private static final String SAVED_FILES = "files/";

    /** The classes of tokenizer that give no type ids unless their settings ask. */
    private static final Pattern UNTYPED =
            Pattern.compile("PreTrainedTokenizer|TokenizersBackend|(XLM)?Roberta|Camembert|DistilBert|MPNet");

    private final Job job;
    private final EncoderOptions options;
    private final ModelStore store;
    private final Resources resources;
    private final ModelParts parts;
    private final Optional<ModelParts.OnnxFile> onnx;
    private final @Nullable GgufModel gguf;
    private final Context context;
    private final LoadedFiles files;
    private final TokenizerPipeline tokenizer;
    private final Map<String, byte[]> keptSettings = new HashMap<>();
    private @Nullable OnnxEncoder export;
    private @Nullable Batcher batcher;

    private EncoderLoader(
            Job job,
            ModelFiles given,
            EncoderOptions options,
            ModelStore store,
            @Nullable GgufModel gguf,
            Resources resources) {
        this.job = job;
        this.options = options;
        this.store = store;
        this.resources = resources;
        this.gguf = gguf;
        if (store.isSaved()) {
            parts = ModelParts.of(savedFiles(store), job);
        } else if (gguf != null) {
            keptSettings.putAll(gguf.smallFiles(given.name(), job));
            parts = ModelParts.of(given, ModelFiles.inMemory(Path.of(gguf.source()), keptSettings), job);
        } else {
            parts = ModelParts.of(given, job);
            // Whether an embedder's settings count depends on its pooling, so it looks for itself.
            if (job != Job.EMBED) {
                parts.purpose().ifPresent(purpose -> purpose.require(given.name(), job.kind));
            }
        }
        onnx = gguf == null ? parts.onnx() : Optional.empty();
        quantizeAsAsked(job);
        context = options.borrowed() == null ? Context.create() : options.borrowed();
        if (options.borrowed() == null) {
            resources.add(context::close);
        }
        files = new LoadedFiles(store);
        resources.add(files::close);
        if (!store.isSaved() && gguf == null) {
            parts.addSmallFiles(files);
        }
        tokenizer = store.part(
                TokenizerTables.ENTRY,
                gguf == null ? parts::tokenizer : gguf::tokenizer,
                TokenizerTables::write,
                tables -> TokenizerTables.read(tables, store.name()));
    }

    /** Returns the model that {@code model} makes from the loader. A failure frees all that was loaded. */
    public static <M> ModelHandle<M> load(
            Job job, ModelFiles files, EncoderOptions options, Function<EncoderLoader, M> model) {
        return load(job, files, options, model, null);
    }

    /** Loads a model, saves it in {@code out} with the settings that its job has kept, and frees it. */
    public static void compile(
            Job job, ModelFiles files, EncoderOptions options, Function<EncoderLoader, ?> model, Path out) {
        SavedFile.requireWritable(out);
        load(job, files, options, model, out).close();
    }

    private static <M> ModelHandle<M> load(
            Job job, ModelFiles files, EncoderOptions options, Function<EncoderLoader, M> model, @Nullable Path out) {
        boolean isGguf = GgufModel.isMeant(files);
        // An embedder that has no folder of files to copy keeps what it has read, so that it can be saved.
        boolean saving =
                out != null || (job == Job.EMBED && (isGguf || files.saved().isPresent()));
        Resources resources = new Resources();
        try (ModelStore store = ModelStore.open(files, job.kind, saving);
                GgufModel gguf =
                        isGguf || new SavedTensors(store, "").wasGguf() ? GgufModel.open(files, store, job) : null) {
            EncoderLoader loader = new EncoderLoader(job, files, options, store, gguf, resources);
            M made = model.apply(loader);
            if (saving) {
                loader.files.smallFiles().forEach((name, bytes) -> store.put(SAVED_FILES + name, bytes));
                loader.keptSettings.forEach((name, bytes) -> store.put(SAVED_FILES + name, bytes));
            }
            if (out != null) {
                if (loader.batcher != null) {
                    loader.batcher.planUsualSteps();
                }
                store.keepSchedules(loader.context);
                store.write(out);
            }
            return new ModelHandle<>(job, made, resources);
        } catch (RuntimeException | Error failure) {
            resources.close();
            throw failure;
        }
    }

    private void quantizeAsAsked(Job job) {
        Boolean asked = options.int8();
        if (store.isSaved() && asked != null && asked != store.isInt8()) {
            throw new IsomerException(
                    Reason.UNSUPPORTED,
                    store.name() + " was compiled " + (asked ? "without" : "with")
                            + " int8, and its weights cannot be changed. Compile the original model again, "
                            + (asked ? "with" : "without") + " that option.");
        }
        if (asked != null
                ? asked
                : job == Job.EMBED
                        && ModelParts.settings(parts.root(), Modules.SETTINGS).bool(INT8, false)) {
            store.quantize();
        }
    }

    private static ModelFiles savedFiles(ModelStore store) {
        Map<String, byte[]> files = new HashMap<>();
        for (String entry : store.names()) {
            if (entry.startsWith(SAVED_FILES) && RelativeName.staysInside(entry)) {
                files.put(entry.substring(SAVED_FILES.length()), store.bytes(entry));
            }
        }
        return ModelFiles.inMemory(Path.of(store.name()), files);
    }

    /** Returns where the model's files lie. */
    public ModelParts parts() {
        return parts;
    }

    /** Returns the context that holds the weights. */
    public Context context() {
        return context;
    }

    /** Returns the files that have been read. */
    public LoadedFiles files() {
        return files;
    }

    /** Returns what is freed with the model. */
    public Resources resources() {
        return resources;
    }

    /** Returns the model's tokenizer. */
    public TokenizerPipeline tokenizer() {
        return tokenizer;
    }

    /** Returns a file of the encoder's settings, or no settings if there is none, and keeps it for a saved file. */
    public JsonObject settings(String name) {
        JsonObject settings = parts.settings(name);
        keep(name, JsonText.exact(settings.asMap()));
        return settings;
    }

    /** Sets what a saved file holds as one of the model's small files. */
    public void keep(String name, byte[] contents) {
        keptSettings.put(name, contents);
    }

    /** Returns the most tokens that the model is to read at once, and keeps that for a saved file. */
    public int maxTokens() {
        int most = TokenLimit.read(
                parts.given().name(),
                parts.settings(ModelParts.CONFIG),
                parts.settings(MODULE_SETTINGS),
                parts.settings(ModelParts.TOKENIZER_CONFIG),
                options.maxTokens());
        return keepMaxTokens(most);
    }

    /** Does so for a model whose limit is {@code otherwise}, unless the user has set one now or when it was saved. */
    public int statedMaxTokens(int otherwise) {
        return keepMaxTokens(Objects.requireNonNullElse(
                options.maxTokens(), parts.settings(MODULE_SETTINGS).integer("max_seq_length", otherwise)));
    }

    private int keepMaxTokens(int most) {
        Map<String, @Nullable Object> kept =
                new TreeMap<>(parts.settings(MODULE_SETTINGS).asMap());
        kept.put("max_seq_length", most);
        keep(MODULE_SETTINGS, JsonText.exact(kept));
        return most;
    }

    /** Returns whether the user set the limit on tokens. */
    public boolean maxTokensGiven() {
        return options.maxTokens() != null;
    }

    /** Returns whether transformers gives the model a pair's type ids. If not, every token is of type 0. */
    public boolean readsTypeIds() {
        JsonObject settings = settings(ModelParts.TOKENIZER_CONFIG);
        return settings.has("model_input_names")
                ? settings.strings("model_input_names").contains("token_type_ids")
                : !UNTYPED.matcher(settings.string("tokenizer_class", "")).lookingAt();
    }

    /**
     * Loads the model's ONNX export, if that is what it is, for a job that must see it before it asks for the encoder.
     *
     * @param poolingKnown whether the user or the model's own files say how to pool, which outranks the export's pooling
     */
    public Optional<OnnxEncoder> export(EncoderTask task, boolean poolingKnown) {
        if (export == null && onnx.isPresent()) {
            int firstPosition = EncoderConfig.firstPosition(parts.settings(ModelParts.CONFIG));
            export = new OnnxEncoder(context, onnx.get(), job, task, firstPosition, poolingKnown, files);
            resources.add(export::close);
        }
        return Optional.ofNullable(export);
    }

    /** Loads the network, for texts of up to {@code maxTokens}. */
    public Encoder encoder(EncoderTask task, int maxTokens) {
        if (onnx.isPresent()) {
            return export(task, false).orElseThrow();
        } else if (parts.isStatic()) {
            Path path = files.addSafetensors("", parts.safetensors());
            Encoder table = StaticEncoder.load(context, path, new SavedTensors(store, ""), tokenizer.size());
            resources.add(table::close);
            return table;
        }
        JsonObject json = parts.encoder().readObject(parts.encoder().require(ModelParts.CONFIG));
        EncoderConfig config = EncoderConfig.read(json);
        Encoder encoder;
        if (gguf != null) {
            encoder = new FamilyEncoder(config, json, task, gguf.parameters(context, task, config.biased()), maxTokens);
        } else {
            Path path = files.addSafetensors("", parts.safetensors());
            SavedTensors saved = new SavedTensors(store, "");
            try (Safetensors file = saved.safetensors(() -> Safetensors.open(path))) {
                // A model that lists a pooling is an embedder, whatever else its weights hold.
                if (!parts.listsPooling() && task != EncoderTask.TEXT_GENERATION) {
                    Purposes.ofWeights(file.names()).require(path.toString(), job.kind);
                }
                Parameters weights = FamilyEncoder.parameters(context, config, file, saved, json, task);
                encoder = new FamilyEncoder(config, json, task, weights, maxTokens);
            }
        }
        resources.add(encoder::close);
        return encoder;
    }

    /** Returns what {@code model} makes of the safetensors, for a job with a network of its own. Other weights are refused. */
    public <M> M safetensors(Function<Safetensors, M> model) {
        if (onnx.isPresent() || gguf != null) {
            throw new IsomerException(
                    Reason.UNSUPPORTED,
                    "A " + job.noun + " needs safetensors, but " + parts.given().name() + " is "
                            + (gguf != null ? "a GGUF file." : "an ONNX export."));
        }
        Path path = files.addSafetensors("", parts.safetensors());
        try (Safetensors file = new SavedTensors(store, "").safetensors(() -> Safetensors.open(path))) {
            return model.apply(file);
        }
    }

    /** Makes room for some tensors of that file, which are freed with the model. */
    public Parameters parameters(Safetensors file, Set<String> used, TensorNames names, Predicate<String> biased) {
        Parameters weights = new Parameters(context, file, new SavedTensors(store, ""), used, names, biased);
        resources.add(weights::close);
        return weights;
    }

    /** Opens the weights of a Dense module, by its place after the pooling. A saved folder has them after {@code prefix}. */
    public Safetensors dense(int index, ModelFiles folder, String prefix) {
        return gguf != null ? gguf.dense(index) : Safetensors.open(files.addSafetensors(prefix, folder.weights()));
    }

    /** Returns what runs texts of up to {@code maxTokens} through the encoder and then the head. */
    public Batcher batcher(Encoder encoder, Head head, int maxTokens) {
        batcher = new Batcher(context, encoder, head, options.batch(), maxTokens, resources);
        return batcher;
    }
}
