package dev.isomer.langchain4j;

import dev.isomer.models.GenerationOptions;
import dev.isomer.models.TextModel;
import dev.isomer.runtime.IsomerException;
import dev.langchain4j.model.chat.Capability;
import dev.langchain4j.model.chat.ChatModel;
import dev.langchain4j.model.chat.listener.ChatModelListener;
import dev.langchain4j.model.chat.request.ChatRequest;
import dev.langchain4j.model.chat.request.ChatRequestParameters;
import dev.langchain4j.model.chat.request.DefaultChatRequestParameters;
import dev.langchain4j.model.chat.response.ChatResponse;
import java.util.List;
import java.util.Objects;
import java.util.Set;
import java.util.concurrent.CompletableFuture;

/**
 * A {@link ChatModel} that runs in this JVM. Thread-safe: concurrent requests are batched, and each gets the answer that
 * it would get alone. An interrupt, or cancelling the future of {@code chatAsync}, cancels a request.
 *
 * <pre>{@code
 * try (var chat = IsomerChatModel.load("HuggingFaceTB/SmolLM2-135M-Instruct")) {
 *     String answer = chat.chat("Why is the sky blue?");
 * }
 * }</pre>
 */
public final class IsomerChatModel implements ChatModel, AutoCloseable {
    private final ChatBackend backend;

    private IsomerChatModel(ChatBackend backend) {
        this.backend = backend;
    }

    /** Loads a model with the default options, as {@link TextModel#load(String)} does. */
    public static IsomerChatModel load(String model) {
        return builder().model(model).build();
    }

    /** Returns a builder that needs only a model. */
    public static Builder builder() {
        return new Builder();
    }

    @Override
    public ChatResponse doChat(ChatRequest request) {
        try {
            return backend.response(backend.start(request, _ -> {}).await());
        } catch (IsomerException e) {
            throw Failures.translate(e);
        }
    }

    @Override
    public CompletableFuture<ChatResponse> doChatAsync(ChatRequest request) {
        CompletableFuture<ChatResponse> answer = new CompletableFuture<>();
        backend.answer(request, _ -> {}, answer);
        return answer;
    }

    @Override
    public ChatRequestParameters defaultRequestParameters() {
        return backend.defaults();
    }

    @Override
    public List<ChatModelListener> listeners() {
        return backend.listeners();
    }

    @Override
    public Set<Capability> supportedCapabilities() {
        return Set.of(Capability.RESPONSE_FORMAT_JSON_SCHEMA);
    }

    /** Refuses further requests, and closes the model unless it is borrowed. Closing again does nothing. */
    @Override
    public void close() {
        backend.close();
    }

    /** The model, and the settings that every request starts from. */
    public static final class Builder {
        private ModelSource<TextModel> source = ModelSource.missing();
        private GenerationOptions options = GenerationOptions.defaults();
        private ChatRequestParameters defaults = DefaultChatRequestParameters.EMPTY;
        private List<ChatModelListener> listeners = List.of();

        private Builder() {}

        /** Sets the model to load, by any name that {@link TextModel#load(String)} takes. */
        public Builder model(String name) {
            source = new ModelSource<>(Objects.requireNonNull(name, "name"), () -> TextModel.load(name), true);
            return this;
        }

        /** Borrows a loaded model, which its owner closes. */
        public Builder model(TextModel borrowed) {
            source = ModelSource.borrowed(borrowed);
            return this;
        }

        /** Sets what LangChain4j has no parameter for, such as the seed and a timeout. Its parameters win over these. */
        public Builder options(GenerationOptions base) {
            options = Objects.requireNonNull(base, "base");
            return this;
        }

        /** Sets the parameters that a request's own are laid over. A model name among them renames the model. */
        public Builder defaultRequestParameters(ChatRequestParameters parameters) {
            defaults = Objects.requireNonNull(parameters, "parameters");
            return this;
        }

        /** Sets what hears of each request, response and error. */
        public Builder listeners(List<? extends ChatModelListener> all) {
            listeners = List.copyOf(all);
            return this;
        }

        /** Loads the model, unless it is borrowed. */
        public IsomerChatModel build() {
            return new IsomerChatModel(new ChatBackend(source, options, defaults, listeners));
        }
    }
}
