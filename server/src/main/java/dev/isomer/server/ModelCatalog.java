package dev.isomer.server;

import dev.isomer.models.Embedder;
import dev.isomer.models.GenerationOptions;
import dev.isomer.models.Reranker;
import dev.isomer.models.TextModel;
import dev.isomer.models.Transcriber;
import dev.isomer.text.Tokenizer;
import java.time.Instant;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.function.Function;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** The models of one server: a language model, an embedder, a reranker and a transcriber, or some of them. */
public final class ModelCatalog {
    static final int MOST_MODELS = 4;

    /** How a model of any kind reads a text. */
    record Reader(Tokenizer tokenizer, int maxTokens, Function<String, int[]> withSpecialTokens) {
        Reader(Tokenizer tokenizer, int maxTokens) {
            this(tokenizer, maxTokens, text -> tokenizer.ids(text, true));
        }
    }

    private final @Nullable ServedModel<TextModel> text;
    private final @Nullable ServedModel<Embedder> embedder;
    private final @Nullable ServedModel<Reranker> reranker;
    private final @Nullable ServedModel<Transcriber> transcriber;
    private final List<ServedModel<?>> all = new ArrayList<>();
    private final long created = Instant.now().getEpochSecond();

    /** Borrows the models, which must stay open while the server runs. */
    public ModelCatalog(
            @Nullable ServedModel<TextModel> text,
            @Nullable ServedModel<Embedder> embedder,
            @Nullable ServedModel<Reranker> reranker,
            @Nullable ServedModel<Transcriber> transcriber) {
        this.text = text;
        this.embedder = embedder;
        this.reranker = reranker;
        this.transcriber = transcriber;
        if (text != null) {
            // A bad file must stop the server, and not each request.
            var _ = text.model().recommended(GenerationOptions.defaults());
            all.add(text);
        }
        Stream.<@Nullable ServedModel<?>>of(embedder, reranker, transcriber)
                .filter(Objects::nonNull)
                .forEach(all::add);
    }

    /** Returns the models' names, for a message. */
    public String names() {
        return String.join(" and ", all.stream().map(ServedModel::id).toList());
    }

    @Nullable
    TextModel textModel() {
        return text == null ? null : text.model();
    }

    ServedModel<TextModel> text(RequestFields request) {
        return chosen(text, request, "language model", "as MODEL");
    }

    ServedModel<Embedder> embedder(RequestFields request) {
        return chosen(embedder, request, "embedding model", "with --embedding-model");
    }

    ServedModel<Reranker> reranker(RequestFields request) {
        return chosen(reranker, request, "reranker", "with --reranking-model");
    }

    ServedModel<Transcriber> transcriber(RequestFields request) {
        return chosen(transcriber, request, "speech-to-text model", "with --transcription-model");
    }

    /** Returns the reader of the model that a request names, or else of the first. */
    Reader reader(RequestFields request) {
        String name = request.string("model", "");
        Object model = (name.isEmpty() ? all.getFirst() : named(name)).model();
        return switch (model) {
            case TextModel language -> new Reader(language.tokenizer(), language.contextLength(), language::promptIds);
            case Embedder encoder -> new Reader(encoder.tokenizer(), encoder.maxTokens());
            case Reranker encoder -> new Reader(encoder.tokenizer(), encoder.maxTokens());
            default -> throw request.invalid("model", "must name a model that reads text");
        };
    }

    private static <T> ServedModel<T> chosen(
            @Nullable ServedModel<T> served, RequestFields request, String kind, String how) {
        if (served == null) {
            throw notFound("This server has no " + kind + ". Give 'isomer serve' one " + how + ".");
        }
        String name = request.string("model", "");
        if (!name.isEmpty() && !served.isCalled(name)) {
            throw notFound("This server's " + kind + " is " + served.id() + ", and the request names another.");
        }
        return served;
    }

    Map<String, ?> list() {
        return OrderedJson.map(
                "object", "list", "data", all.stream().map(this::entry).toList());
    }

    Map<String, ?> find(String name) {
        return entry(named(name));
    }

    private ServedModel<?> named(String name) {
        return all.stream()
                .filter(served -> served.isCalled(name))
                .findFirst()
                .orElseThrow(() -> notFound("There is no such model. This server has " + names() + "."));
    }

    private Map<String, ?> entry(ServedModel<?> served) {
        return OrderedJson.map("id", served.id(), "object", "model", "created", created, "owned_by", "isomer");
    }

    private static ApiError notFound(String message) {
        return new ApiError(404, "model_not_found", "model", message);
    }
}
