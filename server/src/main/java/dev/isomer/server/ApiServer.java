package dev.isomer.server;

import dev.isomer.runtime.IsomerException;
import dev.isomer.runtime.Reason;
import java.io.IOException;
import java.net.InetSocketAddress;
import java.util.logging.Level;
import java.util.logging.Logger;
import org.eclipse.jetty.http.HttpStatus;
import org.eclipse.jetty.http.UriCompliance;
import org.eclipse.jetty.io.Content;
import org.eclipse.jetty.server.HttpConfiguration;
import org.eclipse.jetty.server.HttpConnectionFactory;
import org.eclipse.jetty.server.Request;
import org.eclipse.jetty.server.Response;
import org.eclipse.jetty.server.Server;
import org.eclipse.jetty.server.ServerConnector;
import org.eclipse.jetty.server.handler.ErrorHandler;
import org.eclipse.jetty.util.Callback;
import org.eclipse.jetty.util.component.LifeCycle;
import org.eclipse.jetty.util.thread.QueuedThreadPool;

/** The listening socket and Jetty's threads. */
public final class ApiServer implements AutoCloseable {
    /** Held, because a logger that is collected forgets its level. */
    private static final Logger JETTY_LOG = Logger.getLogger("org.eclipse.jetty");

    /** Places beyond the models' own, for requests that are being parsed or whose answers are being written. */
    private static final int SPARE_PLACES = 32;

    /** Threads that no request can hold: Jetty's own, and those for uploads, refusals and probes. */
    private static final int SPARE_THREADS = 32;

    /** How many connections may wait for their clients, beyond one for each place. */
    static final int SPARE_CONNECTIONS = 1024;

    private final ServerSettings settings;
    private final Server jetty;
    private final ServerConnector connector;
    private final RequestLimiter admission;
    private final WaitingConnections waiting;

    /** Takes the port at once, so that one in use shows before a model is loaded. */
    public ApiServer(ServerSettings settings) {
        this.settings = settings;
        JETTY_LOG.setLevel(Level.WARNING);
        int places = ModelCatalog.MOST_MODELS * settings.requests() + SPARE_PLACES;
        admission = new RequestLimiter(places);
        QueuedThreadPool threads = new QueuedThreadPool(places + SPARE_THREADS, 4);
        threads.setName("isomer-http");
        threads.setDaemon(true);
        jetty = new Server(threads);
        jetty.setErrorHandler(ApiServer::describeJettysError);

        HttpConfiguration http = new HttpConfiguration();
        http.setSendServerVersion(false);
        // Clients write the slash in a model's name as %2F.
        http.setUriCompliance(UriCompliance.DEFAULT.with("isomer", UriCompliance.Violation.AMBIGUOUS_PATH_SEPARATOR));
        connector = new ServerConnector(jetty, 1, 1, new HttpConnectionFactory(http));
        InetSocketAddress address = settings.address();
        connector.setHost(address.getAddress().getHostAddress());
        connector.setPort(address.getPort());
        connector.setAcceptQueueSize(1024);
        connector.setIdleTimeout(settings.stall().toMillis());
        // A connection may be idle for nearly the whole timeout before its next request begins.
        waiting = new WaitingConnections(
                jetty.getScheduler(), settings.stall().multipliedBy(2), places + SPARE_CONNECTIONS);
        connector.addEventListener(waiting);
        jetty.addConnector(connector);
        try {
            connector.open();
        } catch (IOException e) {
            throw new IsomerException(
                    Reason.INVALID_INPUT,
                    "Cannot listen on port " + address.getPort() + " of " + address.getHostString() + ": "
                            + (e.getCause() == null ? e : e.getCause()).getMessage()
                            + ". Give another --port or --host; --port 0 takes any free port.",
                    e);
        }
    }

    private static boolean describeJettysError(Request request, Response response, Callback callback) {
        int status = response.getStatus();
        String message = request.getAttribute(ErrorHandler.ERROR_MESSAGE) instanceof String given && status != 500
                ? given
                : HttpStatus.getMessage(status);
        Content.Sink.write(
                response, true, Exchange.describe(new ApiError(status, null, null, message), response), callback);
        return true;
    }

    /** Begins to answer. */
    public void start(ModelCatalog models) {
        jetty.setHandler(new Router(settings, models, admission, waiting));
        LifeCycle.start(jetty);
    }

    /** Returns the base URL for a client, with the port that was taken. */
    public String url() {
        String host = settings.address().getHostString();
        return "http://" + (host.contains(":") ? "[" + host + "]" : host) + ":" + connector.getLocalPort() + "/v1";
    }

    /** Answers every later request with 503. */
    public void refuseNewRequests() {
        admission.close();
    }

    /** Refuses new requests, waits for those whose bodies had arrived, and frees the port. */
    @Override
    public void close() {
        admission.close();
        admission.awaitEmpty();
        LifeCycle.stop(jetty);
        connector.close();
    }
}
