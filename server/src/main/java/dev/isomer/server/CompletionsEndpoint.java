package dev.isomer.server;

import dev.isomer.models.GenerationOptions;
import dev.isomer.models.Message;
import dev.isomer.models.TextModel;
import dev.isomer.runtime.IsomerException;
import dev.isomer.runtime.Reason;
import dev.isomer.text.grammar.SchemaException;
import java.io.IOException;
import java.util.List;
import java.util.Optional;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/** {@code /v1/chat/completions} and {@code /v1/completions}. */
final class CompletionsEndpoint {
    /** OpenAI's default for a completion. A chat has none. */
    private static final int COMPLETION_TOKENS = 16;

    private final ModelCatalog models;
    private final boolean sharesPrefixes;
    private final Metrics metrics;

    CompletionsEndpoint(ModelCatalog models, boolean sharesPrefixes, Metrics metrics) {
        this.models = models;
        this.sharesPrefixes = sharesPrefixes;
        this.metrics = metrics;
    }

    void chat(RequestFields request, Exchange exchange) throws IOException {
        ServedModel<TextModel> served = models.text(request);
        List<Message> messages = ChatParameters.messages(request);
        GenerationOptions.Builder options = ChatParameters.options(request, served.model());
        ReplyWriter writer = new ReplyWriter(request, new ChatReply(served.id()), exchange, metrics);
        GenerationOptions all = writer.listenTo(withClient(request, exchange, options));
        writer.add(translating(null, () -> served.model().startChat(messages, all, writer::text)));
        writer.end();
    }

    /** Answers the prompts in turn, so that a request takes one place in the model's queue however many it has. */
    void complete(RequestFields request, Exchange exchange) throws IOException {
        ServedModel<TextModel> served = models.text(request);
        GenerationOptions.Builder options = SamplingParameters.read(request, served.model());
        boolean echoes = request.bool("echo", false);
        int tokens =
                request.integer("max_tokens", echoes ? 0 : 1, Integer.MAX_VALUE).orElse(COMPLETION_TOKENS);
        if (tokens > 0) {
            options.maxTokens(tokens);
        }
        Optional<Integer> alternatives = request.integer("logprobs", 0, ChatParameters.MOST_ALTERNATIVES);
        alternatives.ifPresent(options::logProbabilities);
        request.requireNeutral("best_of", 1);
        request.requireNeutral("suffix");
        List<CompletionPrompt> prompts = CompletionPrompt.read(request);

        CompletionReply reply = new CompletionReply(served, echoes, exchange);
        ReplyWriter writer = new ReplyWriter(request, reply, exchange, metrics);
        if (echoes && alternatives.isPresent()) {
            options.scorePrompt(token -> {
                writer.claimPromptScore(token);
                reply.addPromptScore(token);
            });
        }
        GenerationOptions all = writer.listenTo(withClient(request, exchange, options));
        for (int i = 0; i < prompts.size(); i++) {
            CompletionPrompt prompt = prompts.get(i);
            String param = prompts.size() == 1 ? null : "prompt[" + i + "]";
            reply.nextChoice(prompt);
            if (tokens > 0) {
                writer.add(translating(param, () -> prompt.start(served.model(), all, writer::text)));
            } else {
                int read = translating(param, () -> prompt.score(served.model(), all))
                        .ids()
                        .length;
                writer.add(reply.echoAlone(), new TokenCounts(read, 0, 0, 0));
            }
        }
        writer.end();
    }

    /** Adds the client's scope and its cancellation. They are the last fields to be read, so any other is refused. */
    private GenerationOptions.Builder withClient(
            RequestFields request, Exchange exchange, GenerationOptions.Builder options) {
        CacheScope.apply(request, exchange.key(), sharesPrefixes, options);
        request.refuseUnread();
        return options.cancelWhen(exchange::throwIfUnwanted);
    }

    /** Calls the model, and blames its refusal on a parameter: one with a schema, or else {@code prompt} if that is known. */
    private static <T> T translating(@Nullable String prompt, Supplier<T> call) {
        try {
            return call.get();
        } catch (SchemaException refusal) {
            String param = "response_format.json_schema.schema";
            throw ApiError.of(
                    new IsomerException(
                            refusal.reason(), "The request: \"" + param + "\" is refused. " + refusal.getMessage()),
                    param);
        } catch (IsomerException refusal) {
            if (refusal.getCause() instanceof SchemaException) {
                throw ApiError.of(refusal, "tools");
            }
            // Clients shorten their history when they see this code.
            throw refusal.reason() == Reason.TOO_LONG
                    ? new ApiError(400, "context_length_exceeded", prompt, String.valueOf(refusal.getMessage()))
                    : ApiError.of(refusal, prompt);
        }
    }
}
