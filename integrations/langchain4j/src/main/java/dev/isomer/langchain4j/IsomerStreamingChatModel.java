package dev.isomer.langchain4j;

import dev.isomer.models.GenerationOptions;
import dev.isomer.models.TextModel;
import dev.langchain4j.model.chat.Capability;
import dev.langchain4j.model.chat.StreamingChatModel;
import dev.langchain4j.model.chat.listener.ChatModelListener;
import dev.langchain4j.model.chat.request.ChatRequest;
import dev.langchain4j.model.chat.request.ChatRequestParameters;
import dev.langchain4j.model.chat.request.DefaultChatRequestParameters;
import dev.langchain4j.model.chat.response.ChatModelStreamingEvent;
import dev.langchain4j.model.chat.response.StreamingChatResponseHandler;
import java.util.List;
import java.util.Objects;
import java.util.Set;
import java.util.concurrent.Flow;

/**
 * A {@link StreamingChatModel} that runs in this JVM. Thread-safe. A call returns at once, and its handler runs on the
 * request's own daemon thread, so a slow one delays no other request.
 */
public final class IsomerStreamingChatModel implements StreamingChatModel, AutoCloseable {
    private final ChatBackend backend;

    private IsomerStreamingChatModel(ChatBackend backend) {
        this.backend = backend;
    }

    /** Loads a model with the default options, as {@link TextModel#load(String)} does. */
    public static IsomerStreamingChatModel load(String model) {
        return builder().model(model).build();
    }

    /** Returns a builder that needs only a model. */
    public static Builder builder() {
        return new Builder();
    }

    @Override
    public void doChat(ChatRequest request, StreamingChatResponseHandler handler) {
        Streams.toHandler(backend, request, handler);
    }

    @Override
    public Flow.Publisher<ChatModelStreamingEvent> doChat(ChatRequest request) {
        return subscriber -> Streams.toSubscriber(backend, request, subscriber);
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
        public IsomerStreamingChatModel build() {
            return new IsomerStreamingChatModel(new ChatBackend(source, options, defaults, listeners));
        }
    }
}
