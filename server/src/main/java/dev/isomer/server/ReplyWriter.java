package dev.isomer.server;

import dev.isomer.models.Generation;
import dev.isomer.models.GenerationOptions;
import dev.isomer.models.PendingGeneration;
import dev.isomer.models.ScoredToken;
import java.io.IOException;
import java.io.InterruptedIOException;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.concurrent.BlockingQueue;
import java.util.concurrent.LinkedBlockingQueue;
import java.util.concurrent.TimeUnit;
import java.util.function.Function;
import org.jspecify.annotations.Nullable;

/**
 * Sends a {@link Reply}'s choices, one after another, whole or as a stream. The model's callbacks only add to a queue, which the
 * context's length bounds, so a slow client never holds up a step.
 */
final class ReplyWriter {
    /** A generation keeps every score until it ends. An answer that is not streamed then holds the JSON of all of them too. */
    private static final int HEAP_A_SCORE = 192;

    private static final int HEAP_A_WRITTEN_SCORE = 1024;

    private sealed interface Progress {}

    /** Text, a thought or part of a call, which takes the scores since the last piece. */
    private record Piece(Function<List<ScoredToken>, Map<String, ?>> choice) implements Progress {}

    private record Score(ScoredToken token) implements Progress {}

    private record Ended() implements Progress {}

    private final Reply reply;
    private final Exchange exchange;
    private final Metrics metrics;
    private final boolean streams;
    private final boolean withUsage;
    private final BlockingQueue<Progress> progress = new LinkedBlockingQueue<>();
    private final List<Map<String, ?>> choices = new ArrayList<>();
    private TokenCounts usage = TokenCounts.NONE;

    ReplyWriter(RequestFields request, Reply reply, Exchange exchange, Metrics metrics) {
        this.reply = reply;
        this.exchange = exchange;
        this.metrics = metrics;
        this.streams = request.bool("stream", false);
        this.withUsage = includesUsage(request);
    }

    private static boolean includesUsage(RequestFields request) {
        if (!request.has("stream_options")) {
            return false;
        }
        RequestFields options = request.object("stream_options");
        options.ignore("include_obfuscation");
        return options.bool("include_usage", false);
    }

    /** Returns the options with the listeners that it needs. */
    GenerationOptions listenTo(GenerationOptions.Builder options) {
        if (streams) {
            reply.listen(options, choice -> progress.add(new Piece(choice)));
        }
        return options.logProbabilitiesListener(token -> {
                    exchange.claim(
                            (1L + token.alternatives().size()) * (streams ? HEAP_A_SCORE : HEAP_A_WRITTEN_SCORE));
                    if (streams) {
                        progress.add(new Score(token));
                    }
                })
                .build();
    }

    /** Claims memory for a score of a prompt. Those are written all at once, also in a stream. */
    void claimPromptScore(ScoredToken token) {
        exchange.claim((1L + token.alternatives().size()) * HEAP_A_WRITTEN_SCORE);
    }

    /** Takes the next piece of the answer's text. */
    void text(String piece) {
        if (streams) {
            progress.add(new Piece(scores -> reply.piece(piece, scores)));
        }
    }

    /** Adds the choice of a generation that has this writer's listeners, and cancels it if that fails. */
    void add(PendingGeneration pending) throws IOException {
        try {
            var _ = pending.result().whenComplete((_, _) -> progress.add(new Ended()));
            if (streams) {
                reply.opening().forEach(this::chunk);
            }
            List<ScoredToken> unsent = relay();
            Generation answer = pending.await();
            add(streams ? reply.closing(answer, unsent) : reply.whole(answer), TokenCounts.of(answer));
        } finally {
            pending.cancel();
        }
    }

    /** Adds a whole choice, or the end of a streamed one. */
    void add(Map<String, ?> choice, TokenCounts used) throws IOException {
        metrics.generated(used);
        usage = usage.plus(used);
        if (streams) {
            chunk(choice);
            exchange.flushEvents();
        } else {
            choices.add(choice);
        }
    }

    void end() throws IOException {
        Map<String, @Nullable Object> last = reply.envelope(streams, choices);
        last.put("usage", usage.json());
        if (!streams) {
            exchange.send(last);
            return;
        } else if (withUsage) {
            exchange.event(last);
        }
        exchange.endEvents();
    }

    private void chunk(Map<String, ?> choice) {
        Map<String, @Nullable Object> envelope = reply.envelope(true, List.of(choice));
        if (withUsage) {
            envelope.put("usage", null);
        }
        exchange.event(envelope);
    }

    /** Passes on pieces and watches the client until the generation ends. Returns the scores that no piece has followed. */
    private List<ScoredToken> relay() throws IOException {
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
                        chunk(piece.choice().apply(unsent));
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
