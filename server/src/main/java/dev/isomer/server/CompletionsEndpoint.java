package dev.isomer.server;

import dev.isomer.models.Generation;
import dev.isomer.models.GenerationOptions;
import dev.isomer.models.Message;
import dev.isomer.models.PendingGeneration;
import dev.isomer.models.ScoredToken;
import dev.isomer.models.TextModel;
import dev.isomer.runtime.IsomerException;
import dev.isomer.runtime.Reason;
import dev.isomer.text.grammar.SchemaException;
import java.io.IOException;
import java.io.InterruptedIOException;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.BlockingQueue;
import java.util.concurrent.LinkedBlockingQueue;
import java.util.concurrent.TimeUnit;
import java.util.function.BiFunction;
import java.util.function.Consumer;
import java.util.function.Function;
import org.jspecify.annotations.Nullable;

/**
 * {@code /v1/chat/completions} and {@code /v1/completions}. The model's callbacks only add to a queue, which the context's
 * length bounds, so a slow client never holds up a step.
 */
final class CompletionsEndpoint {
    /** OpenAI's default for a completion. A chat has none. */
    private static final int COMPLETION_TOKENS = 16;

    /** A generation keeps every score until it ends. An answer that is not streamed then holds the JSON of all of them too. */
    private static final int HEAP_A_SCORE = 192;

    private static final int HEAP_A_WRITTEN_SCORE = 1024;

    private sealed interface Progress {}

    /** Text, a thought or part of a call, which takes the scores since the last piece. */
    private record Piece(Function<List<ScoredToken>, Map<String, ?>> choice) implements Progress {}

    private record Score(ScoredToken token) implements Progress {}

    private record Ended() implements Progress {}

    private interface Start extends BiFunction<GenerationOptions, Consumer<String>, PendingGeneration> {}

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
        Reply reply = new ChatReply(served.id(), request.bool("logprobs", false));
        generate(request, options, (all, onText) -> served.model().startChat(messages, all, onText), reply, exchange);
    }

    void complete(RequestFields request, Exchange exchange) throws IOException {
        ServedModel<TextModel> served = models.text(request);
        GenerationOptions.Builder options = SamplingParameters.read(request, served.model());
        if (!request.has("max_tokens")) {
            options.maxTokens(COMPLETION_TOKENS);
        }
        Optional<Integer> alternatives = request.integer("logprobs", 0, ChatParameters.MOST_ALTERNATIVES);
        alternatives.ifPresent(options::logProbabilities);
        request.requireNeutral("best_of", 1);
        request.requireNeutral("echo", false);
        request.requireNeutral("suffix");

        Object prompt = prompt(request);
        Start start;
        int characters = 0;
        if (prompt instanceof String text) {
            characters = text.codePointCount(0, text.length());
            start = (all, onText) -> served.model().startCompletion(text, all, onText);
        } else {
            int[] ids = ids(request, prompt);
            start = (all, onText) -> served.model().startCompletion(ids, all, onText);
        }
        generate(
                request,
                options,
                start,
                new CompletionReply(served.id(), alternatives.isPresent(), characters),
                exchange);
    }

    private static @Nullable Object prompt(RequestFields request) {
        Object prompt = request.get("prompt");
        if (!(prompt instanceof List<?> batch) || batch.isEmpty() || batch.getFirst() instanceof Number) {
            return prompt;
        } else if (batch.size() > 1) {
            throw request.unsupported(
                    "prompt", "holds " + batch.size() + " prompts. Send a request for each, and they will share steps");
        }
        return batch.getFirst();
    }

    private static int[] ids(RequestFields request, @Nullable Object prompt) {
        if (prompt instanceof List<?> ids && ids.stream().allMatch(id -> id instanceof Long n && n == n.intValue())) {
            return ids.stream().mapToInt(id -> ((Long) id).intValue()).toArray();
        }
        throw request.invalid("prompt", "must be a string or an array of token ids");
    }

    private void generate(
            RequestFields request, GenerationOptions.Builder options, Start start, Reply reply, Exchange exchange)
            throws IOException {
        boolean streams = request.bool("stream", false);
        boolean withUsage = includesUsage(request);
        CacheScope.apply(request, exchange.key(), sharesPrefixes, options);
        request.refuseUnread();
        options.cancelWhen(exchange::throwIfUnwanted);
        BlockingQueue<Progress> progress = new LinkedBlockingQueue<>();
        Consumer<String> onText =
                streams ? piece -> progress.add(new Piece(scores -> reply.piece(piece, scores))) : _ -> {};
        if (streams) {
            reply.listen(options, choice -> progress.add(new Piece(choice)));
        }
        options.logProbabilitiesListener(token -> {
            exchange.claim((1L + token.alternatives().size()) * (streams ? HEAP_A_SCORE : HEAP_A_WRITTEN_SCORE));
            if (streams) {
                progress.add(new Score(token));
            }
        });
        Consumer<Map<String, ?>> chunk = choice -> {
            Map<String, @Nullable Object> envelope = reply.envelope(true, List.of(choice));
            if (withUsage) {
                envelope.put("usage", null);
            }
            exchange.event(envelope);
        };

        PendingGeneration pending = begin(start, options.build(), onText);
        try {
            var _ = pending.result().whenComplete((_, _) -> progress.add(new Ended()));
            if (streams) {
                reply.opening().forEach(chunk);
            }
            List<ScoredToken> unsent = relay(progress, chunk, exchange);
            Generation answer = pending.await();
            metrics.generated(answer);
            Map<String, @Nullable Object> last =
                    reply.envelope(streams, streams ? List.of() : List.of(reply.whole(answer)));
            last.put("usage", Reply.usage(answer));
            if (!streams) {
                exchange.send(last);
                return;
            }
            chunk.accept(reply.closing(answer, unsent));
            if (withUsage) {
                exchange.event(last);
            }
            exchange.endEvents();
        } finally {
            pending.cancel();
        }
    }

    private static boolean includesUsage(RequestFields request) {
        if (!request.has("stream_options")) {
            return false;
        }
        RequestFields options = request.object("stream_options");
        options.ignore("include_obfuscation");
        return options.bool("include_usage", false);
    }

    private static PendingGeneration begin(Start start, GenerationOptions options, Consumer<String> onText) {
        try {
            return start.apply(options, onText);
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
                    ? new ApiError(400, "context_length_exceeded", null, String.valueOf(refusal.getMessage()))
                    : refusal;
        }
    }

    /** Passes on pieces and watches the client until the generation ends. Returns the scores that no piece has followed. */
    private static List<ScoredToken> relay(
            BlockingQueue<Progress> progress, Consumer<Map<String, ?>> chunk, Exchange exchange) throws IOException {
        List<ScoredToken> unsent = new ArrayList<>();
        try {
            while (true) {
                if (progress.isEmpty()) {
                    exchange.flushEvents();
                    exchange.requireWanted();
                }
                switch (progress.poll(Exchange.WATCH_MILLIS, TimeUnit.MILLISECONDS)) {
                    case null -> {}
                    case Score(ScoredToken token) -> unsent.add(token);
                    case Piece piece -> {
                        chunk.accept(piece.choice().apply(unsent));
                        unsent.clear();
                    }
                    case Ended _ -> {
                        return unsent;
                    }
                }
            }
        } catch (InterruptedException e) {
            Thread.currentThread().interrupt();
            throw new InterruptedIOException("The server stopped.");
        }
    }
}
