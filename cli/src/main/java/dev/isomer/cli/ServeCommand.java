package dev.isomer.cli;

import dev.isomer.formats.hub.ModelFiles;
import dev.isomer.models.Drafting;
import dev.isomer.models.Embedder;
import dev.isomer.models.EncoderBuilder;
import dev.isomer.models.Reranker;
import dev.isomer.models.TextModel;
import dev.isomer.models.Transcriber;
import dev.isomer.models.saved.ModelKind;
import dev.isomer.server.ApiServer;
import dev.isomer.server.ModelCatalog;
import dev.isomer.server.ServedModel;
import dev.isomer.tensor.Context;
import java.io.File;
import java.time.Duration;
import java.util.EnumMap;
import java.util.Locale;
import java.util.Map;
import java.util.Optional;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Command;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Option;
import picocli.CommandLine.Parameters;

/** {@code isomer serve}. Every command makes one of these, so its fields must load nothing of Jetty. */
@Command(
        name = "serve",
        description = "Serve models for text, embeddings, reranking and speech, with OpenAI's HTTP API.",
        sortOptions = false,
        abbreviateSynopsis = true)
final class ServeCommand implements Runnable {
    @Parameters(arity = "0..1", paramLabel = "MODEL", description = ModelOptions.MODEL)
    @Nullable
    String model;

    @Option(
            names = "--name",
            paramLabel = "NAME",
            description = "What requests call MODEL. Default: its hub name or file name.")
    @Nullable
    String name;

    @Option(names = "--embedding-model", paramLabel = "MODEL", description = "An embedding model to serve as well.")
    @Nullable
    String embeddingModel;

    @Option(names = "--reranking-model", paramLabel = "MODEL", description = "A reranker to serve as well.")
    @Nullable
    String rerankingModel;

    @Option(names = "--transcription-model", paramLabel = "MODEL", description = "A Whisper model to serve as well.")
    @Nullable
    String transcriptionModel;

    @Mixin
    final ServerOptions serving = new ServerOptions();

    @Mixin
    final ModelOptions loading = new ModelOptions();

    @Mixin
    final DraftOptions drafts = new DraftOptions();

    @Mixin
    final VectorOptions vectors = new VectorOptions();

    @Mixin
    final QuantizeOptions quantize = new QuantizeOptions();

    @Mixin
    final MachineOptions machine = new MachineOptions();

    @Mixin
    final TuningOptions tuning = new TuningOptions();

    @Option(names = "--json", description = "Print the base URL as a JSON object.")
    boolean json;

    private final Terminal terminal;

    ServeCommand(Terminal terminal) {
        this.terminal = terminal;
    }

    @Override
    public void run() {
        if (model == null && embeddingModel == null && rerankingModel == null && transcriptionModel == null) {
            throw Flags.invalid("Give a MODEL, an --embedding-model, a --reranking-model or a --transcription-model.");
        } else if (model == null && (name != null || loading.revision != null)) {
            throw Flags.invalid("--name and --revision apply to MODEL, which is not given.");
        } else if (name != null && name.isBlank()) {
            throw Flags.invalid("--name is empty.");
        }
        try (ApiServer server = new ApiServer(serving.settings(System.getenv(ServerOptions.KEY_VARIABLE)))) {
            Map<ModelKind, String> names = names();
            String textName = names.get(ModelKind.LANGUAGE);
            String embedderName = names.get(ModelKind.EMBEDDING);
            String rerankerName = names.get(ModelKind.RERANKING);
            String transcriberName = names.get(ModelKind.TRANSCRIPTION);
            if (textName == null && (loading.contextLength != null || serving.limitsGenerations())) {
                throw Flags.invalid(
                        "--context, --max-cache, --prefix-cache and --share-prefixes apply only to a language model.");
            } else if (embedderName == null && vectors.given()) {
                throw VectorOptions.notAnEmbedder();
            } else if (embedderName == null && rerankerName == null && transcriberName == null) {
                quantize.requireAbsent();
            }
            tuning.run(machine, terminal, context -> {
                try (TextModel text = textName == null ? null : textModel(textName, context);
                        Embedder embedder = embedderName == null ? null : embedder(embedderName, context);
                        Reranker reranker =
                                rerankerName == null ? null : encoder(Reranker.builder(), rerankerName, context);
                        Transcriber transcriber = transcriberName == null
                                ? null
                                : encoder(Transcriber.builder(), transcriberName, context)) {
                    ModelCatalog models = new ModelCatalog(
                            served(textName, text),
                            served(embedderName, embedder),
                            served(rerankerName, reranker),
                            served(transcriberName, transcriber));
                    serve(server, models, context);
                }
            });
        }
    }

    /** Returns the models to serve, by their kinds. */
    private Map<ModelKind, String> names() {
        Map<ModelKind, String> names = new EnumMap<>(ModelKind.class);
        Optional.ofNullable(embeddingModel).ifPresent(given -> names.put(ModelKind.EMBEDDING, given));
        Optional.ofNullable(rerankingModel).ifPresent(given -> names.put(ModelKind.RERANKING, given));
        Optional.ofNullable(transcriptionModel).ifPresent(given -> names.put(ModelKind.TRANSCRIPTION, given));
        if (model == null) {
            return names;
        }
        ModelKind kind;
        try (DownloadBar bar = new DownloadBar(terminal)) {
            kind = ModelKinds.of(ModelFiles.locate(model, loading.revision, bar));
        }
        kind = kind == ModelKind.ONNX ? ModelKind.EMBEDDING : kind;
        if (kind == ModelKind.CLASSIFICATION) {
            throw Flags.invalid(model + " is a classifier, which the server does not take. " + kind.advice());
        } else if (names.put(kind, model) != null) {
            String flag = "--" + kind.name().toLowerCase(Locale.ROOT) + "-model";
            throw Flags.invalid(model + " is " + kind + ", and so is " + flag + ". A server has one at most.");
        }
        return names;
    }

    private TextModel textModel(String given, Context context) {
        Drafting drafting = drafts.drafting();
        TextModel loaded = loading.load(
                given, context, terminal, builder -> serving.limit(builder.draft(drafting), loading.contextLength));
        terminal.notice("A prompt and its answer may have " + loaded.contextLength() + " tokens.");
        return loaded;
    }

    private Embedder embedder(String given, Context context) {
        Embedder.Builder builder = Embedder.builder();
        vectors.apply(builder);
        return encoder(builder, given, context);
    }

    /** Loads an encoder, to which --revision and --batch apply if it is MODEL. */
    private <M> M encoder(EncoderBuilder<M, ?> builder, String given, Context context) {
        boolean isModel = given.equals(model);
        quantize.apply(builder);
        if (isModel && loading.revision != null) {
            builder.revision(loading.revision);
        }
        if ((isModel || model == null) && loading.batch != null) {
            builder.batch(loading.batch);
        }
        try (DownloadBar bar = new DownloadBar(terminal)) {
            return builder.context(context).downloadListener(bar).load(given);
        }
    }

    /** A model on disk goes by its last name, so that clients are not told of the machine's folders. */
    private <T> @Nullable ServedModel<T> served(@Nullable String given, @Nullable T loaded) {
        if (given == null || loaded == null) {
            return null;
        }
        File file = new File(given);
        String usual = file.exists()
                ? file.toPath().toAbsolutePath().normalize().toFile().getName()
                : given;
        return new ServedModel<>(name != null && given.equals(model) ? name : usual, given, loaded);
    }

    private void serve(ApiServer server, ModelCatalog models, Context context) {
        // Closed here too, so that requests end before the models do.
        try (server) {
            StopSignal stop = StopSignal.install(terminal);
            server.start(models);
            terminal.notice("Serving " + models.names() + " on " + MachineOptions.describe(context) + ".");
            if (json) {
                Map<String, Object> result = MachineOptions.result(context);
                result.put("url", server.url());
                terminal.json(result);
            } else {
                terminal.line(server.url());
            }
            Garbage garbage = new Garbage();
            while (!stop.await(Duration.ofSeconds(1))) {
                garbage.limit();
            }
            server.refuseNewRequests();
            terminal.notice("Stopping once the accepted requests have finished. A second signal stops at once.");
        }
    }
}
