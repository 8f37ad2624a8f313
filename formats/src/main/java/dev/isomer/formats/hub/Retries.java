package dev.isomer.formats.hub;

import dev.isomer.runtime.IsomerException;
import dev.isomer.runtime.Reason;
import java.io.IOException;
import java.net.ConnectException;
import java.net.URI;
import java.net.http.HttpConnectTimeoutException;
import java.nio.channels.UnresolvedAddressException;
import java.security.cert.CertificateException;

/** Decides how long to wait after a request about a repository has failed, and when to give up. */
final class Retries {
    static final int MAX_ATTEMPTS = 4;

    private static final long FIRST_PAUSE_MILLIS = 500;

    /** The hub counts requests in windows of five minutes. */
    private static final long MAX_WAIT_SECONDS = 310;

    /** One try at a request. */
    interface Attempt<T> {
        T run() throws IOException;
    }

    private final HubSettings settings;
    private final String repository;
    private final URI endpoint;
    private final Proxies proxies;

    Retries(HubSettings settings, String repository, Proxies proxies) {
        this.settings = settings;
        this.repository = repository;
        this.endpoint = settings.endpoint();
        this.proxies = proxies;
    }

    <T> T persist(String what, Attempt<T> attempt) {
        for (int failures = 1; ; failures++) {
            try {
                return attempt.run();
            } catch (IOException e) {
                // A network that drops every packet has already cost a long wait.
                pauseOrGiveUp(e instanceof HttpConnectTimeoutException ? MAX_ATTEMPTS : failures, what, e);
            }
        }
    }

    /** Waits before another attempt, or throws if {@code failures} in a row are too many. */
    void pauseOrGiveUp(int failures, String what, IOException cause) {
        long asked = cause instanceof ServerBusy busy ? busy.seconds() : 0;
        if (failures >= MAX_ATTEMPTS || asked > MAX_WAIT_SECONDS || stemsFrom(cause, CertificateException.class)) {
            String when = asked > 0 ? ". Try again in " + asked + " seconds" : "";
            throw new IsomerException(Reason.IO, describe(what, explain(cause) + when), cause);
        }
        if (asked > 0) {
            System.getLogger(Retries.class.getName())
                    .log(
                            System.Logger.Level.WARNING,
                            "Waiting " + asked + " seconds for " + endpoint + ": " + cause.getMessage() + ".");
        }
        pause(failures, asked);
    }

    /** Waits the longer the more attempts have failed, and at least so many seconds. */
    void pause(int failures, long seconds) {
        try {
            settings.pause().sleep(Math.max(1000 * seconds, FIRST_PAUSE_MILLIS << (failures - 1)));
        } catch (InterruptedException e) {
            throw HubResponse.cancelled(e);
        }
    }

    private String explain(IOException e) {
        if (stemsFrom(e, CertificateException.class)) {
            return "Java does not trust the server's certificate. Name a trust store with -Djavax.net.ssl.trustStore";
        }
        if (e instanceof ConnectException || e instanceof HttpConnectTimeoutException) {
            return (stemsFrom(e, UnresolvedAddressException.class) ? "the host name is unknown" : "no connection")
                    + proxies.describe(endpoint) + ". Check the network, HF_ENDPOINT and HTTPS_PROXY";
        }
        return (e.getMessage() == null ? e.toString() : e.getMessage()) + proxies.describe(endpoint);
    }

    private static boolean stemsFrom(Throwable thrown, Class<? extends Throwable> kind) {
        return kind.isInstance(thrown) || (thrown.getCause() != null && stemsFrom(thrown.getCause(), kind));
    }

    /** Returns a failure that another attempt would not mend. */
    IsomerException cannotFetch(String what, String why) {
        return new IsomerException(Reason.IO, describe(what, why));
    }

    private String describe(String what, String why) {
        return "Cannot fetch " + what + " of " + repository + " from " + endpoint + ": " + why + ".";
    }
}
