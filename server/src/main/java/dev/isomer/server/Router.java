package dev.isomer.server;

import dev.isomer.formats.json.JsonText;
import dev.isomer.runtime.IsomerException;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.util.Map;
import java.util.Objects;
import java.util.concurrent.CompletableFuture;
import java.util.logging.Level;
import java.util.logging.Logger;
import org.eclipse.jetty.http.HttpHeader;
import org.eclipse.jetty.io.Connection;
import org.eclipse.jetty.io.Content;
import org.eclipse.jetty.io.EofException;
import org.eclipse.jetty.server.Handler;
import org.eclipse.jetty.server.Request;
import org.eclipse.jetty.server.Response;
import org.eclipse.jetty.util.Callback;

/**
 * Takes a request through the guards to its endpoint, and turns every failure into an error in OpenAI's shape. Only a request
 * for a model holds a thread, and only once its body has arrived and it has been admitted.
 */
final class Router extends Handler.Abstract {
    private static final Logger LOG = Logger.getLogger(Router.class.getName());

    /** What metrics call a request whose client left, as nginx does. */
    private static final int CLIENT_LEFT = 499;

    private final ServerSettings settings;
    private final ModelCatalog models;
    private final RequestLimiter admission;
    private final WaitingConnections waiting;
    private final AccessControl access;
    private final MemoryBudget budget;
    private final Metrics metrics = new Metrics();
    private final CompletionsEndpoint generations;
    private final EmbeddingsEndpoint embeddings;
    private final RerankEndpoint rankings;
    private final TranscriptionEndpoint recordings;
    private final TokenizeEndpoint tokens;

    Router(ServerSettings settings, ModelCatalog models, RequestLimiter admission, WaitingConnections waiting) {
        this.settings = settings;
        this.models = models;
        this.admission = admission;
        this.waiting = waiting;
        access = new AccessControl(settings.address().getHostString(), settings.apiKey());
        budget = new MemoryBudget(settings.memoryBytes());
        generations = new CompletionsEndpoint(models, settings.sharesPrefixes(), metrics);
        embeddings = new EmbeddingsEndpoint(models, settings.requests(), metrics);
        tokens = new TokenizeEndpoint(models);
        recordings = new TranscriptionEndpoint(models, settings, metrics);
        rankings = new RerankEndpoint(models, settings.requests(), metrics);
    }

    @Override
    public boolean handle(Request request, Response response, Callback callback) {
        new Call(request, response, callback).begin();
        return true;
    }

    /** One request, from its headers to its end. */
    private final class Call {
        private final Request request;
        private final Response response;
        private final Callback callback;
        private final Connection connection;
        private final String path;
        private final Route route;
        private final long began;
        private final MemoryBudget.Claim memory = budget.new Claim();

        Call(Request request, Response response, Callback callback) {
            this.request = request;
            this.response = response;
            this.callback = callback;
            connection = request.getConnectionMetaData().getConnection();
            path = Objects.requireNonNullElse(request.getHttpURI().getDecodedPath(), "");
            route = Route.of(path);
            began = request.getBeginNanoTime();
        }

        void begin() {
            waiting.expectBody(connection);
            // Waiting for the model is not idleness. A read or a write that stalls times out without asking this.
            request.addIdleTimeoutListener(_ -> false);
            Upload upload = new Upload(request, settings, settings.bodyLimit(route), memory);
            CompletableFuture<byte[]> body;
            try {
                guard();
                if (!route.hasBody) {
                    report();
                    return;
                }
                body = upload.read();
            } catch (ApiError error) {
                body = upload.refuse(error);
            }
            var _ = body.whenCompleteAsync(
                    (bytes, failure) -> {
                        if (failure == null) {
                            admit(bytes);
                        } else {
                            turnAway(failure);
                        }
                    },
                    request.getComponents().getExecutor());
        }

        private void guard() {
            // A probe has no key, and learns nothing.
            if (route != Route.HEALTH) {
                access.check(request);
            }
            if (route == Route.OTHER) {
                throw Route.notFound();
            } else if (!route.methods().contains(request.getMethod())) {
                response.getHeaders().put(HttpHeader.ALLOW, String.join(", ", route.methods()));
                throw new ApiError(
                        405,
                        "method_not_allowed",
                        null,
                        route.path + " takes " + route.methods().getFirst() + ".");
            }
            RequestBody.check(request, settings.bodyLimit(route));
            admission.requireOpen();
        }

        /** Answers a request that needs no model's work. */
        private void report() {
            String text = switch (route) {
                case MODELS -> JsonText.line(models.list());
                case MODEL -> JsonText.line(models.find(path.substring(Route.MODEL_PREFIX.length())));
                case METRICS -> metrics.text(models.textModel(), budget.claimed());
                default -> JsonText.line(Map.of("status", "ok"));
            };
            response.getHeaders()
                    .put(HttpHeader.CONTENT_TYPE, route == Route.METRICS ? Metrics.CONTENT_TYPE : Exchange.JSON);
            sendWithoutBlocking(200, text);
        }

        private void turnAway(Throwable failure) {
            memory.close();
            ApiError error = describe(failure);
            sendWithoutBlocking(error.status, Exchange.describe(error, response));
        }

        private void sendWithoutBlocking(int status, String text) {
            ended(status);
            Content.Sink.write(response, true, text, callback);
        }

        private void admit(byte[] body) {
            try {
                admission.enter();
            } catch (ApiError error) {
                turnAway(error);
                return;
            }
            try {
                waiting.remove(connection);
                ended(answer(body));
                callback.succeeded();
            } catch (IOException | RuntimeException | Error gone) {
                connection.getEndPoint().close();
                ended(CLIENT_LEFT);
                callback.failed(gone instanceof IOException ? new EofException(gone) : gone);
            } finally {
                admission.leave();
            }
        }

        /** Returns the status for the metrics, which for a stream that failed is not the one that was sent. */
        private int answer(byte[] body) throws IOException {
            Exchange exchange = new Exchange(request, response, settings, memory);
            ApiError error;
            try (memory) {
                switch (route) {
                    case CHAT -> generations.chat(RequestBody.parse(request, body, memory), exchange);
                    case COMPLETIONS -> generations.complete(RequestBody.parse(request, body, memory), exchange);
                    case TOKENIZE -> tokens.answer(RequestBody.parse(request, body, memory), exchange);
                    case RERANK, RERANK_V2 -> rankings.answer(RequestBody.parse(request, body, memory), exchange);
                    case TRANSCRIPTIONS, TRANSLATIONS ->
                        recordings.answer(new FormBody(request, body, memory), route == Route.TRANSLATIONS, exchange);
                    default -> embeddings.answer(RequestBody.parse(request, body, memory), exchange);
                }
                return 200;
            } catch (UncheckedIOException gone) {
                throw gone.getCause();
            } catch (RuntimeException | OutOfMemoryError failure) {
                error = describe(failure);
            }
            exchange.refuse(error);
            return error.status;
        }

        private ApiError describe(Throwable failure) {
            if (failure instanceof ApiError error) {
                return error;
            } else if (failure instanceof IsomerException refusal) {
                return ApiError.of(refusal, null);
            }
            LOG.log(Level.WARNING, "A request to " + route.path + " failed: " + failure, failure);
            return new ApiError(500, null, null, "The server failed. Its log has the cause.");
        }

        private void ended(int status) {
            metrics.answered(route, status, began);
            waiting.expectHeaders(connection);
        }
    }
}
